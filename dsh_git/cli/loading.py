"""list, show and load."""

from pathlib import Path

import click

from dsh_git import limits
from dsh_git.actions import catalog, load
from dsh_git.cli import options, output
from dsh_git.cli.output import count, note, say
from dsh_git.errors import UsageError


@options.command("list", "")
def list_command() -> None:
    """List the project's exports, from files and refs."""
    rows = catalog.listing(options.project())
    output.document({"exports": rows})
    if not rows:
        say("No exports.")
        return output.hint("`git dsh save` makes one, and `git dsh fetch` brings your team's")
    output.table(
        ("ID", "SAVED", "BY", "SIZE", "STATE", "TITLE", "FILE"),
        [
            (
                output.short(row.id) or "-",
                output.moment(row.saved_at / 1000),
                output.short(row.saved_by) or "-",
                limits.describe(row.size),
                ", ".join(
                    filter(None, ("new" * row.new, "sealed" * row.sealed, "invalid" * bool(row.problem)))
                )
                or "-",
                row.title or "-",
                row.file + " (ref)" * (row.stored_in == "ref"),
            )
            for row in rows
        ],
    )
    for row in rows:
        if row.problem:
            note(f"warning: {row.file}: {row.problem}")
    return None


@options.command("show", "4f2a9c1e", '"login bug" --transcript', "4f2a9c1e --html > session.html")
@click.argument("export")
@click.option("--transcript", "style", flag_value="text", help="Print the conversation.")
@click.option("--markdown", "style", flag_value="markdown", help="Print the conversation as Markdown.")
@click.option(
    "--html", "style", flag_value="html", help="Print it as one self-contained page. Needs the web extra."
)
def show_command(export: str, style: str | None) -> None:
    """Show an export without loading it."""
    from dsh_git.actions import show
    from dsh_git.cli import transcripts

    project = options.project()
    shown = show.show(catalog.find(project, export, cwd=Path.cwd()), project.rules, transcript=bool(style))
    output.document(shown)
    if style == "html":
        from dsh_git.cli.web import require_extra

        require_extra()
        from dsh_git.web import standalone

        say(standalone.page(shown))
    else:
        for line in transcripts.markdown(shown) if style == "markdown" else transcripts.text(shown):
            say(line)
    if shown.unredacted:
        note(
            f"warning: the file holds {count(shown.unredacted, 'secret')}, hidden here; run `git dsh redact`"
        )


@options.command("load", "", '"login bug"')
@click.argument("queries", nargs=-1, metavar="[EXPORT...]")
@click.option(
    "--all", "everything", is_flag=True, help=f"Load every new export, not only the newest {load.AT_ONCE}."
)
@click.option("--force", is_flag=True, help="Load even if your DSH seems too old for the export's format.")
@options.dry_run
def load_command(queries: tuple[str, ...], everything: bool, force: bool, dry_run: bool) -> int:
    """Import exports as new DSH sessions.

    A loaded session runs in this clone, with your permissions. With no EXPORT: those that are new to
    this machine, or have grown since it loaded them. A named export always gives a fresh copy.
    """
    if queries and everything:
        raise UsageError("give either exports or --all")
    project, settings = options.project(), load.Options(dry_run, force)
    if queries:
        loads = load.load_named(project, queries, settings, Path.cwd())
    else:
        loads = load.load_new(project, settings, everything=everything)

    def present(loaded: load.Loaded) -> None:
        say(f"{'Would load' if dry_run else 'Loaded'} {output.titled(loaded.source, loaded.title)}")
        say(f"  {'' if dry_run else f'as {loaded.id} '}in {loaded.cwd}")
        for notice in loaded.notices:
            note(f"note: {notice}")

    status = output.outcomes(loads.outcomes, present, remaining=loads.remaining)
    if loads.remaining:
        say(f"{count(loads.remaining, 'more export')} to load: run it again, or with --all.")
    if not loads.outcomes:
        say("Nothing new to load.")
        output.hint(
            "name an export for a fresh copy; see `git dsh list`"
            if loads.known
            else "`git dsh fetch` brings your team's sessions"
        )
    elif not dry_run and any(one.result for one in loads.outcomes):
        output.hint("open it in DSH to continue; it runs with your own permissions")
    return status
