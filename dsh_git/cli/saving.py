"""sessions, save and key."""

from collections import Counter

import click

from dsh_git.actions import keys, save, sessions
from dsh_git.actions.project import Project
from dsh_git.cli import options, output
from dsh_git.cli.output import count, note, say
from dsh_git.errors import UsageError
from dsh_git.terminal import one_line


@options.command("sessions", "", "--trash")
@click.option("--archived", "view", flag_value="archived", help="List archived sessions.")
@click.option("--trash", "view", flag_value="trash", help="List deleted sessions.")
@click.option("--all", "view", flag_value="all", help="List active, archived and deleted sessions.")
def sessions_command(view: str | None) -> None:
    """List this repository's DSH sessions."""
    project, view = options.project(), view or "active"
    everything = sessions.rows(project)
    rows = [row for row in everything if view in ("all", row.view)]
    totals = Counter(dict.fromkeys(sessions.VIEWS, 0))
    totals.update(row.view for row in everything)
    output.document({"sessions": rows, "counts": totals})
    if rows:
        output.table(
            ("ID", "UPDATED", "STATE", "SAVED", "TITLE"),
            [
                (output.short(row.id), output.moment(row.modified), _state(row), row.saved, _title(row))
                for row in rows
            ],
        )
    say(", ".join(f"{number} {name}" for name, number in totals.items()).replace(" trash", " in the trash"))
    for row in rows:
        if row.problem:
            note(f"warning: {row.problem}")
    if not everything:
        output.hint(
            f"{project.store.root} has no session that ran here; "
            "start DSH in this repository, or `git dsh load`"
        )


def _state(row: sessions.Row) -> str:
    flags = [row.view if row.view != "active" else "", "live" if row.live else ""]
    return ", ".join(filter(None, [*flags, "tracked" if row.tracked else "untracked"]))


def _title(row: sessions.Row) -> str:
    return row.title or ("(unreadable)" if row.problem else "(untitled)")


def confirm_recipients(project: Project, *, yes: bool) -> None:
    if lines := keys.unconfirmed(project):
        note("Sealed sessions will be readable by:" + "".join(f"\n  {one_line(line)}" for line in lines))
        if not yes:
            output.require_consent("Seal for these recipients?")
        keys.confirm(project)


@options.command("save", "", '"login bug"', "--all")
@click.argument("queries", nargs=-1, metavar="[SESSION...]")
@click.option("--all", "everything", is_flag=True, help="Save every session of this repository.")
@click.option("--attachments", is_flag=True, help="Take images along. They cannot be scanned for secrets.")
@click.option("--afresh", is_flag=True, help="Discard edits that were made to the export by hand.")
@options.dry_run
@click.option("-y", "--yes", is_flag=True, help="Accept a changed list of recipients without asking.")
def save_command(
    queries: tuple[str, ...], everything: bool, attachments: bool, afresh: bool, dry_run: bool, yes: bool
) -> int:
    """Redact a session and write its export.

    The export goes into .dsh-sessions/ and onto the session's ref. The index and branches are not
    touched. With no SESSION: $DSH_SESSION_ID, else this repository's newest session.
    """
    if queries and everything:
        raise UsageError("give either sessions or --all")
    project = options.project()
    if not dry_run:
        confirm_recipients(project, yes=yes)
    found = save.save(
        project, queries, save.Options(attachments, dry_run, afresh=afresh), everything=everything
    )
    status = output.outcomes(found, lambda saved: _say_saved(saved, dry_run=dry_run))
    if not found:
        say("No sessions to save.")
    if not dry_run and any(one.result and one.result.changed for one in found):
        in_files = project.policy.store == "files"
        output.hint(
            "share it with `git add .dsh-sessions` and a commit, or `git dsh push`"
            if in_files
            else "share it with `git dsh push`"
        )
    return status


def _say_saved(saved: save.Saved, *, dry_run: bool) -> None:
    verb = "Unchanged:" if not saved.changed else "Would save" if dry_run else "Saved"
    say(f"{verb} {output.titled(saved.id, saved.title)}")
    say(f"  {one_line(saved.file or saved.ref)}")
    say(f"  {count(saved.events, 'event')}, {count(saved.subagents, 'subagent')}")
    say(f"  redacted: {output.counts(saved.redactions) or 'nothing'}")
    if saved.allowed_values_used:
        say(f"  kept {count(saved.allowed_values_used, 'value')} that .dsh-git.yaml allows")
    if saved.left_out:
        say(f"  left out: {output.counts(saved.left_out).replace('providerData', 'pieces of provider data')}")
    if saved.images:
        say(f"  took {count(saved.images, 'image')} along, not scanned")
    if saved.sealed_for:
        say(f"  sealed for {one_line(', '.join(saved.sealed_for))}")
    withheld = [f"  {path}: {why}" for path, why in saved.withheld.items()]
    output.listing("  the shared journal withholds the contents of:", withheld, most=10)
    for notice in saved.notices:
        note(f"note: {notice}")


@options.command("key", "")
@options.dry_run
def key_command(dry_run: bool) -> None:
    """Make your key pair, and list its public half in .dsh-git.yaml.

    The private half stays outside the repository. Under `seal: true`, exports are encrypted for
    everyone listed.
    """
    made = keys.make_key(options.project(), dry_run=dry_run)
    output.document(made)
    say(f"{'Using' if not made.created else 'Would create' if dry_run else 'Created'} the key in {made.path}")
    listed = "Already listed" if not made.listed else "Would list it" if dry_run else "Listed"
    say(f"{listed} in .dsh-git.yaml {made.public_key}".rstrip())
    if made.listed and not dry_run:
        output.hint(
            f"{'commit' if made.sealing else 'add `seal: true` to'} .dsh-git.yaml, and back the key up"
        )
