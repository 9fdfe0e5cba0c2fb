"""list and show."""

import click

from dsh_git import limits, sessions
from dsh_git.cli import options, output, threads
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.messages import _
from dsh_git.sessions import ExportRow, Scope
from dsh_git.terminal import short


@options.command("list", "")
def list_command() -> None:
    """List the project's exports, from files and refs."""
    rows = sessions.export_rows(options.catalog())
    output.document({"exports": rows})
    if not rows:
        say(_("No exports."))
        output.hint(_("`git dsh save` makes one, and `git dsh fetch` brings your team's"))
        return
    output.table(
        (_("ID"), _("SAVED"), _("BY"), _("TURNS"), _("SIZE"), _("STATE"), _("TITLE"), _("THREAD"), _("FILE")),
        map(_cells, rows),
    )
    for row in rows:
        if row.problem:
            output.warn(f"{row.file}: {row.problem}")


def _cells(row: ExportRow) -> list[str]:
    flags = (
        _("new") * row.new,
        _("retracted") * row.retracted,
        _("sealed") * row.sealed,
        _("invalid") * bool(row.problem),
    )
    cells = (
        short(row.id),
        output.moment(row.saved_at / 1000),
        short(row.saved_by),
        str(row.turns or ""),
        limits.describe(row.size),
        ", ".join(filter(None, flags)),
        row.title,
        threads.describe(row),
        _("{file} (ref)", file=row.file) if row.stored_in == "ref" else row.file,
    )
    return [cell or "-" for cell in cells]


@options.command("show", "main..feature", "main..feature --markdown > review.md", '"login bug" --turn 3')
@click.argument("name", metavar="SESSION | A..B")
@click.option("--transcript", "style", flag_value="text", help="Print the conversation.")
@click.option("--markdown", "style", flag_value="markdown", help="Print the conversation as Markdown.")
@click.option("--html", "style", flag_value="html", help="Print it as one self-contained page.")
@click.option("--brief", is_flag=True, help="Only each prompt, its answer and its diff, with an index.")
@options.turn
@click.option(
    "--max-size",
    type=click.IntRange(1000),
    default=60_000,
    metavar="BYTES",
    help="What a range's Markdown must fit. The default, 60000, fits a comment on GitHub.",
)
def show_command(name: str, style: str | None, brief: bool, turns: tuple[int, ...], max_size: int) -> None:
    """Show a session, or the story behind a range of commits.

    An export is shown without loading it, and an unsaved session as a save would share it. A range gives
    the prompts and answers behind its commits, and the lines that no session wrote.
    """
    from dsh_git import review
    from dsh_git.cli import stories, transcripts

    catalog = options.catalog()
    if commits := review.ranges.of_range(catalog.project.repo, name):
        if turns or style in ("html", "text"):
            raise UsageError("range-takes-no-option")
        story = review.stories.story(catalog, commits)
        output.document(story)
        with output.paged():
            say(stories.markdown(story, max_size) if style else "\n".join(stories.text(story)))
        output.notices(catalog.passed_over)
        if story.unexplained and not catalog.session_refs and not style:
            output.hint(
                _("this clone has no shared sessions; `git dsh fetch` brings any that the remote has")
            )
        return
    session = sessions.resolve(catalog, name, Scope.READABLE)
    if style == "html":
        from dsh_git.web import standalone_page

        overview, outline = review.show_with_changes(session, brief=brief, turns=turns)
        output.document(overview)
        say(standalone_page(overview, outline))
    else:
        overview = review.show(session, transcript=bool(style), brief=brief, turns=turns)
        output.document(overview)
        lines_of = transcripts.markdown if style == "markdown" else transcripts.text
        with output.paged():
            for line in lines_of(overview):
                say(line)
    output.notices(overview.notices)
    if overview.unredacted:
        secrets = transcripts.secrets(overview)
        output.warn(_("the file holds {secrets}, hidden here; run `git dsh redact`", secrets=secrets))
