"""hook: what Git runs. A hook never prompts."""

import sys
from pathlib import Path

import click

from dsh_git.actions import catalog, gatekeeping
from dsh_git.actions.check import Report
from dsh_git.actions.gatekeeping import Update
from dsh_git.cli import options, output, reports
from dsh_git.cli.guard import describe_redaction
from dsh_git.cli.output import note
from dsh_git.errors import DshGitError, UsageError, explain
from dsh_git.git import repository


def _pre_commit(_arguments: tuple[str, ...]) -> int:
    gate = gatekeeping.before_commit(options.project())
    output.document(gate)
    for line in (*map(describe_redaction, gate.redacted), *gate.notices):
        note(f"dsh-git: {line}")
    if gate.problems:
        note("\n".join([*reports.problem_lines(gate.problems), "dsh-git: the commit was stopped."]))
    return int(bool(gate.problems))


def _verdict(report: Report, *, is_quiet: bool) -> int:
    output.document(report)
    if report.problems or report.unscanned or not is_quiet:
        note("\n".join(reports.text(report)))
    if report.problems:
        note("dsh-git: the push was stopped.")
    return int(bool(report.problems))


def _rows() -> list[list[str]]:
    return [
        line.split() for line in sys.stdin.buffer.read().decode(errors="surrogateescape").splitlines() if line
    ]


def _pre_push(arguments: tuple[str, ...]) -> int:
    updates = [Update.of(ref, old, new) for *_, new, ref, old in _rows()]
    return _verdict(
        gatekeeping.before_push(options.project(), arguments[0] if arguments else "", updates), is_quiet=True
    )


def _pre_receive(_arguments: tuple[str, ...]) -> int:
    if (repo := repository.find(Path.cwd())) is None:
        raise DshGitError("the pre-receive hook is not running in a repository")
    report = gatekeeping.before_receive(repo, [Update.of(ref, old, new) for old, new, ref in _rows()])
    return _verdict(report, is_quiet=not report.checked and not report.refs)


def _commit_message(arguments: tuple[str, ...]) -> int:
    from dsh_git.actions import links

    try:
        links.add_trailers(options.project(), Path(arguments[0]))
    except Exception as error:
        note(f"dsh-git: added no trailer: {explain(error).message}")
    return 0


def _textconv(arguments: tuple[str, ...]) -> int:
    from dsh_git.actions import show
    from dsh_git.cli import transcripts

    try:
        shown = show.show(catalog.from_file(Path(arguments[0])), options.project().rules, transcript=True)
    except Exception as error:
        output.say(
            "(dsh-git cannot show this export: "
            f"{explain(error).message.partition('.json: ')[2] or 'see git dsh check'})"
        )
        return 0
    if shown.unredacted:
        output.say(f"WARNING: this export holds {output.count(shown.unredacted, 'secret')}, hidden here")
    for line in transcripts.text(shown, with_file=False):
        output.say(line)
    return 0


_HOOKS = {
    "pre-commit": _pre_commit,
    "pre-push": _pre_push,
    "pre-receive": _pre_receive,
    "commit-msg": _commit_message,
    "textconv": _textconv,
}


@options.command("hook", "pre-commit", 'pre-push "$@"')
@click.argument("name", type=click.Choice(list(_HOOKS)), metavar="NAME")
@click.argument("arguments", nargs=-1, metavar="[ARGUMENT...]")
def hook_command(name: str, arguments: tuple[str, ...]) -> int:
    """Run as a Git hook, from husky, lefthook or your own script.

    NAME is pre-commit, pre-push, commit-msg, pre-receive or textconv. Pass on Git's arguments and
    standard input.
    """
    if name in ("commit-msg", "textconv") and not arguments:
        raise UsageError(f"{name} needs a file")
    return _HOOKS[name](arguments)
