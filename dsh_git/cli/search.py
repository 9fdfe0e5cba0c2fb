"""search."""

from datetime import datetime
from pathlib import Path

import click

from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.messages import _
from dsh_git.review import session_search
from dsh_git.terminal import one_line, short


@options.command("search", "thundering herd", "retry --author ann --since 2026-03-01", "cache --file src/api")
@click.argument("words", nargs=-1, metavar="WORDS...")
@click.option("--author", default="", metavar="NAME", help="Only sessions whose author's name holds this.")
@click.option(
    "--since", type=click.DateTime(), metavar="DATE", help="Only turns from this day on, as in 2026-03-01."
)
@click.option(
    "--file", type=click.Path(path_type=Path), metavar="PATH", help="Only turns that changed this path."
)
@click.option(
    "--limit", type=click.IntRange(1), default=20, metavar="N", help="Show the best N turns, not 20."
)
@click.option("--rebuild", is_flag=True, help="Make the index afresh first.")
def search_command(
    words: tuple[str, ...], author: str, since: datetime | None, file: Path | None, limit: int, rebuild: bool
) -> None:
    """Find sessions by what was said, run or changed in them.

    Searches prompts, answers, commands and changed paths, in your own sessions and the project's exports.
    All the words must stand in one turn. The best matches come first.
    """
    project = options.project()
    path = project.repo.relative(file) if file else ""
    query = session_search.Query(
        words=words,
        author=author,
        since=since.timestamp() if since else 0,
        file="" if path == "." else path,
        most=limit,
    )
    hits = session_search.search(project, query, rebuild=rebuild)
    output.document({"results": hits})
    for hit in hits:
        about = (_("turn {turn}", turn=hit.turn), hit.author, output.moment(hit.time))
        say(f"{output.titled(hit.session, hit.title)}  {one_line(', '.join(filter(None, about)))}")
        say(f"    {one_line(hit.snippet)}")
    if hits:
        text = _("`git dsh show {session} --turn {turn}` shows the first")
        output.hint(text.format(session=short(hits[0].session), turn=hits[0].turn))
    elif words:
        say(_("Nothing matches."))
        if sealed := session_search.count_unopened(project):
            output.hint(
                _("sealed exports that your key does not open were not searched: {count}", count=sealed)
            )
