"""push, fetch and retract."""

import click

from dsh_git.actions import retract, sync
from dsh_git.cli import options, output
from dsh_git.cli.output import count, note, say


@options.command("push", "", "4f2a9c1e")
@click.argument("queries", nargs=-1, metavar="[SESSION...]")
@options.dry_run
@click.option("-y", "--yes", is_flag=True, help="Push a session even though its export file was deleted.")
def push_command(queries: tuple[str, ...], dry_run: bool, yes: bool) -> int:
    """Check saved sessions, and send their refs to the remote.

    The remote is `git config dsh.remote`, else origin, and never another. Nothing is forced.
    """

    def push_deleted(session: str) -> bool:
        return yes or (
            output.can_ask() and output.confirm(f"The export file of {session} is gone. Push it anyway?")
        )

    def present(pushed: sync.Pushed) -> None:
        say(
            f"{'Would push' if dry_run else 'Pushed'} {pushed.id} to "
            f"{pushed.remote} ({count(pushed.saves, 'save')})"
        )
        for notice in pushed.notices:
            note(f"note: {notice}")

    found = sync.push(project := options.project(), queries, dry_run=dry_run, push_deleted=push_deleted)
    for session in sync.edited_since_pushed(project):
        note(f"warning: the remote still has {session} as it was before its file was edited")
        output.hint(f"`git dsh retract --keep {session}` replaces it")
    if not found:
        say("Nothing to push.")
    return output.outcomes(found, present)


@options.command("fetch", "")
@options.dry_run
def fetch_command(dry_run: bool) -> None:
    """Bring the team's session refs from the remote."""
    fetched = sync.fetch(options.project(), dry_run=dry_run)
    output.document(fetched)
    verb = "Would fetch" if dry_run else "Fetched"
    say(
        f"{verb} {count(len(fetched.updated), 'new or updated session')} from {fetched.remote}, "
        f"which has {fetched.total}."
    )
    output.listing("Retracted, and dropped here:", fetched.retracted)
    if fetched.updated and not dry_run:
        output.hint("`git dsh list` shows them, and `git dsh load` imports them")


@options.command("retract", "4f2a9c1e", "4f2a9c1e --keep")
@click.argument("session")
@click.option("--keep", is_flag=True, help="Leave a freshly redacted copy instead of a tombstone.")
@options.dry_run
@options.yes
def retract_command(session: str, keep: bool, dry_run: bool, yes: bool) -> None:
    """Withdraw a shared session, here and on the remote.

    Its ref is replaced by one commit with no history. If a secret leaked, rotate it first.
    """
    project = options.project()
    planned = retract.plan(project, session, keep=keep)
    places = f"here and on {planned.remote}" if planned.remote_refs else "here; no remote has it"
    say(
        f"Replace every save of {planned.id} by "
        f"{'a freshly redacted copy' if keep else 'a tombstone'}, {places}."
    )
    say("This cannot take back:")
    say("  copies in other clones, and sessions that were loaded from them")
    say("  the forge's cache, and the remote's old objects until it runs `git gc`")
    if planned.file:
        say(f"  the file {planned.file}; {'run `git dsh redact` on it' if keep else 'remove it yourself'}")
    for commit in planned.commits:
        say(f"  the branch commit {commit[:12]}, which holds the export")
    if not dry_run:
        if not yes:
            output.require_consent("Retract it?")
        retract.retract(project, planned)
        say(f"Retracted {planned.id}.")
    output.document({**output.plain(planned), "ran": not dry_run})
