"""The entry point, and the one error boundary."""

import gc
import importlib
import inspect
import io
import os
import sys

import click

from dsh_git import messages
from dsh_git.cli import output
from dsh_git.errors import UsageError, explain
from dsh_git.messages import _

# Group: (module, its commands). A module is imported only when one of its commands runs.
GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "Set up": {
        "install_status": ("install", "uninstall", "status"),
        "demo": ("demo",),
        "completion": ("completion",),
    },
    "Share": {
        "save_sessions": ("sessions", "save", "key"),
        "list_show": ("list", "show"),
        "load": ("load",),
        "push_fetch": ("push", "fetch", "retract"),
        "log_blame": ("log", "blame"),
        "search": ("search",),
    },
    "Guard": {"check_redact": ("check", "redact"), "hook": ("hook",)},
    "Undo": {
        "track_changes": ("track", "changes", "resources", "diff"),
        "rollback_recover": ("rollback", "apply", "recover", "gc"),
        "rewind": ("rewind",),
    },
    "Tidy": {"archive_delete": ("archive", "unarchive", "delete", "restore", "purge", "open")},
    "Look": {"web": ("web",)},
}
_EVERY_DAY = ("install", "save", "load", "show", "rollback", "status")


def _module_by_command() -> dict[str, str]:
    found: dict[str, str] = {}
    for group in GROUPS.values():
        for module, names in group.items():
            found |= dict.fromkeys(names, module)
    return found


_MODULES = _module_by_command()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"dsh_git.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        output.translate_help(self, ["git dsh demo", "git dsh save -h"])
        super().format_help(ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {"Every day": list(_EVERY_DAY)}
        for title, modules in GROUPS.items():
            sections[title] = [name for names in modules.values() for name in names if name not in _EVERY_DAY]
        for title, names in sections.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            helps = {f"{command.name:<10}": _(inspect.cleandoc(command.help or "")) for command in commands}
            with formatter.section(_(title)):
                formatter.write_dl([(name, text.partition("\n")[0]) for name, text in helps.items()])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dsh-git", prog_name="dsh-git")
def cli() -> None:
    """Share, continue and roll back DeepSeek Harness (DSH) sessions with Git."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a file or a pipe its local code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    gc.set_threshold(100_000, 50, 100)  # Parsing makes millions of short-lived objects, and no cycles.
    if "--json" not in sys.argv:  # That document is in English, and takes click's messages as they come.
        messages.follow_locale()
    output.show_progress()
    try:
        status = cli.main(
            prog_name="git dsh",
            complete_var="_GIT_DSH_COMPLETE",
            standalone_mode=False,
            windows_expand_args=False,  # It would rewrite `*`, `~` and `$X` in a text to hide or a command.
        )
        sys.stdout.flush()
    except click.ClickException as error:
        output.wants_json = "--json" in sys.argv
        error.show()
        output.document({"error": UsageError("usage", text=error.format_message())})
        status = 2
    except (click.Abort, KeyboardInterrupt):
        output.note(_("interrupted; `git dsh status` shows anything left unfinished"))
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        failure = explain(error)
        output.error(failure)
        output.document({"error": failure})
        status = failure.status
    output.clear_progress()
    gc.freeze()  # Python would otherwise search all objects for cycles on its way out.
    sys.exit(status or 0)
