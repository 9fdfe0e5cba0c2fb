"""sessions, save and key."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import click

from dsh_git import exports, outcomes, redaction, save, sessions, track
from dsh_git.cli import options, output, threads
from dsh_git.cli.output import note, say
from dsh_git.errors import UsageError
from dsh_git.messages import _, ngettext, term
from dsh_git.outcomes import Outcome
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session, SessionRow
from dsh_git.terminal import one_line, short

Result = TypeVar("Result")


@options.command("sessions", "", "--trash")
@click.option("--archived", "view", flag_value="archived", help="List archived sessions.")
@click.option("--trash", "view", flag_value="trash", help="List deleted sessions.")
@click.option("--all", "view", flag_value="all", help="List active, archived and deleted sessions.")
def sessions_command(view: str | None) -> None:
    """List this repository's DSH sessions."""
    catalog = options.catalog()
    everything = sessions.session_rows(catalog)
    rows = [row for row in everything if (view or "active") in ("all", row.view)]
    totals = Counter[str](dict.fromkeys(sessions.VIEWS, 0))
    totals.update(row.view for row in everything)
    output.document({"sessions": rows, "counts": totals})
    if rows:
        output.table(
            (_("ID"), _("UPDATED"), _("TURNS"), _("STATE"), _("SAVED"), _("TITLE"), _("THREAD")),
            map(_cells, rows),
        )
    say(_("{active} active, {archived} archived, {trash} in the trash", **totals))
    for row in rows:
        if row.problem:
            output.warn(row.problem)
    if not everything:
        text = _("{store} has no session that ran here; start DSH in this repository, or `git dsh load`")
        output.hint(text.format(store=catalog.project.host_logs.root))


def _what_can_be_undone(row: SessionRow) -> str:
    if row.is_untouched_copy:
        return _("not continued yet")
    return _("changes tracked") if row.tracked else _("changes not tracked")


def _cells(row: SessionRow) -> tuple[str, ...]:
    flags = (
        _(row.view) * (row.view != "active"),
        _("live") * row.live,
        _("private") * row.is_private,
        _what_can_be_undone(row),
    )
    title = row.title or (_("(unreadable)") if row.problem else _("(untitled)"))
    return (
        short(row.id),
        output.moment(row.modified),
        str(row.turns),
        ", ".join(filter(None, flags)),
        _(row.saved),
        title,
        threads.describe(row),
    )


def confirm_recipients(project: Project, *, yes: bool) -> None:
    """Have a person agree to whom saves are sealed for, if that has changed."""
    plan = save.keys.RecipientsPlan(project)
    if not plan.is_idle:
        lines = [one_line(str(recipient)) for recipient in plan.preview]
        note("\n  ".join([_("Sealed sessions will be readable by:"), *lines]))
    if yes and project.policy.seal:
        plan.run()
    elif not plan.is_idle:
        options.confirm(plan, _("Seal for these recipients?"))


@options.command("save", "", '"login bug"', '--hide "Jane Doe" --hide-turn 3', "--all", "--never")
@click.argument("names", nargs=-1, metavar="[SESSION...]")
@click.option("--all", "everything", is_flag=True, help="Save every session of this repository.")
@click.option("--attachments", is_flag=True, help="Take images along. They cannot be scanned for secrets.")
@click.option(
    "--private-files", is_flag=True, help="Include ignored and outside files, and personal instructions."
)
@click.option(
    "--hide", multiple=True, metavar="TEXT", help="Take TEXT out of this and every later save. Repeatable."
)
@click.option(
    "--hide-turn",
    "hide_turns",
    type=click.IntRange(1),
    multiple=True,
    metavar="N",
    help="Take turn N out of this and every later save. Repeatable.",
)
@click.option(
    "--afresh", is_flag=True, help="Bring back what you took out, and drop rules that the policy lacks."
)
@click.option(
    "--unseal", is_flag=True, help="Save a sealed session in the clear, once the policy does not seal."
)
@click.option(
    "--never", is_flag=True, help="Save nothing, and mark the session private. Naming it again asks."
)
@options.dry_run
@click.option(
    "-y", "--yes", is_flag=True, help="Do not ask about recipients, --afresh, --unseal or a private mark."
)
def save_command(
    names: tuple[str, ...],
    everything: bool,
    attachments: bool,
    private_files: bool,
    hide: tuple[str, ...],
    hide_turns: tuple[int, ...],
    afresh: bool,
    unseal: bool,
    never: bool,
    dry_run: bool,
    yes: bool,
) -> int:
    """Redact a session and write its export.

    The export goes into .dsh-sessions/ and onto the session's ref. The index and branches are not
    touched. A save adds to the last one, and whatever that hid stays hidden. With no SESSION:
    $DSH_SESSION_ID, else this worktree's newest session.
    """
    if names and everything:
        raise UsageError("sessions-or-all")
    if hide_turns and (everything or len(names) > 1):
        raise UsageError("hide-turn-of-one")
    catalog = options.catalog()
    project = catalog.project
    if never:
        return _mark_private(catalog, names, everything=everything, dry_run=dry_run)
    policy = project.policy  # One that cannot be read stops the command here.
    if unseal and not (dry_run or yes or policy.seal):
        output.require_consent(_("Anyone who can read the repository could then read it. Save it unsealed?"))
    if not dry_run:
        confirm_recipients(project, yes=yes)
    save.require_host_store(project)
    redaction.warm_up()
    asked = save.SaveOptions(
        attachments=attachments,
        private_files=private_files,
        afresh=afresh,
        unseal=unseal,
        hide=hide,
        hide_turns=hide_turns,
        lifts_private_mark=bool(names),
    )
    return _save(catalog, names, asked, everything=everything, dry_run=dry_run, yes=yes)


def _mark_private(catalog: Catalog, names: tuple[str, ...], *, everything: bool, dry_run: bool) -> int:
    def mark(session: Session) -> save.MarkedPrivate:
        return options.carry_out(save.PrivateMarkPlan(session), dry_run=dry_run)

    marked = _for_chosen(catalog, names, mark, everything=everything)
    return output.outcomes(marked, partial(_say_private, dry_run=dry_run))


def _save(
    catalog: Catalog,
    names: tuple[str, ...],
    asked: save.SaveOptions,
    *,
    everything: bool,
    dry_run: bool,
    yes: bool,
) -> int:
    def save_one(session: Session) -> save.Saved:
        plan = save.SavePlan(session, asked)
        if dry_run:
            return plan.preview
        confirm_save(plan, yes=yes)
        return plan.run(plan.fingerprint)

    done = _for_chosen(catalog, names, save_one, everything=everything)
    status = output.outcomes(done, partial(say_saved, dry_run=dry_run))
    if not done:
        say(_("No sessions to save."))
    saves = [outcome.result for outcome in done if outcome.result]
    if not dry_run and any(saved.changed and not saved.is_too_large for saved in saves):
        if catalog.project.policy.store == "files":
            output.hint(_("share it with `git add .dsh-sessions` and a commit, or `git dsh push`"))
        else:
            output.hint(_("share it with `git dsh push`"))
    return status


def _for_chosen(
    catalog: Catalog, names: tuple[str, ...], work: Callable[[Session], Result], *, everything: bool
) -> list[Outcome[Result]]:
    """Do some work for the named sessions. With no name: all, or else the calling one, or else the newest."""
    current = os.environ.get("DSH_SESSION_ID")
    if current and not names and not everything:
        names = (current,)
    if names:
        return options.for_each(catalog, names, Scope.STORED, work)
    chosen = save.choose_sessions(catalog, everything=everything)
    return outcomes.each(chosen, work, lambda session: session.id)


def _say_private(marked: save.MarkedPrivate, *, dry_run: bool) -> None:
    text = _("Would mark {session} private") if dry_run else _("Marked {session} private")
    say(text.format(session=output.titled(marked.id, marked.title)))
    output.notices(marked.notices)


def confirm_save(plan: save.SavePlan, *, yes: bool) -> None:
    """Ask about all that needs its author's consent."""
    next_save = plan.next_save
    confirm_recipients(next_save.session.project, yes=yes)
    if yes:
        return
    if next_save.session.is_private:
        output.require_consent(_("This session is marked private. Lift the mark, and save it?"))
    if plan.destroys:
        output.require_consent(_("Its unpushed save has turns that DSH's log no longer has. Replace it?"))
    if next_save.reveals_taken_out:
        note("\n  ".join([_("This save would bring back:"), *map(str, next_save.revealed)]))
        output.require_consent(_("Bring it back?"))


def _describe_place(place: exports.PlaceholderPlace) -> str:
    where = (
        _("subagent {number}", number=place.subagent) if place.subagent else _("turn {turn}", turn=place.turn)
    )
    line = f"  {where}: {place.context}"
    if place.count > 1:
        line += " " + ngettext("(and {count} more place)", "(and {count} more places)", place.count - 1)
    return line


def say_saved(saved: save.Saved, *, dry_run: bool) -> None:
    heading = _("Would save {session}") if dry_run else _("Saved {session}")
    if not saved.changed:
        heading = _("Unchanged: {session}")
    events = ngettext("{count} event", "{count} events", saved.events)
    subagents = ngettext("{count} subagent", "{count} subagents", saved.subagents)
    lines = [
        heading.format(session=output.titled(saved.id, saved.title)),
        one_line(saved.file or saved.ref),
        f"{events}, {subagents}",
        _("redacted: {kinds}", kinds=output.counts(saved.redactions) or _("nothing")),
    ]
    if saved.allowed_values_used:
        values = ngettext("{count} value", "{count} values", saved.allowed_values_used)
        lines.append(_("kept {values} that .dsh-git.yaml allows", values=values))
    if saved.left_out:
        left_out = {term(kind): count for kind, count in saved.left_out.items()}
        lines.append(_("left out: {things}", things=output.counts(left_out)))
    if saved.images:
        images = ngettext(
            "took {count} image along, not scanned", "took {count} images along, not scanned", saved.images
        )
        lines.append(images)
    if saved.sealed_for:
        lines.append(_("sealed for {names}", names=one_line(", ".join(saved.sealed_for))))
    say("\n  ".join(lines))
    output.listing("  " + _("where they stood:"), [*map(_describe_place, saved.places)], most=20)
    output.listing("  " + _("brought back:"), [f"  {reason}" for reason in saved.revealed])
    private = [f"  {name}" for name in (*saved.private_files, *saved.instructions)]
    output.listing(
        "  " + _("withheld, since Git would not publish it (--private-files includes it):"), private, most=50
    )
    withheld = [f"  {path}: {why}" for path, why in saved.withheld.items() if not track.is_cache(path)]
    output.listing("  " + _("the shared journal withholds the contents of:"), withheld, most=10)
    output.notices(saved.notices)


@options.command("key", "")
@options.dry_run
def key_command(dry_run: bool) -> None:
    """Make your key pair, and list its public half in .dsh-git.yaml.

    The private half stays outside the repository. Under `seal: true`, exports are encrypted for
    everyone listed.
    """
    made = options.carry_out(save.keys.KeyPlan(options.project()), dry_run=dry_run)
    output.document(made)
    creating = _("Would create the key in {path}") if dry_run else _("Created the key in {path}")
    say((creating if made.created else _("Using the key in {path}")).format(path=made.path))
    listing = _("Would list it in .dsh-git.yaml") if dry_run else _("Listed in .dsh-git.yaml")
    listed = listing if made.listed else _("Already listed in .dsh-git.yaml")
    say(f"{listed} {made.public_key}".rstrip())
    if made.listed and not dry_run:
        output.hint(
            _("commit .dsh-git.yaml, and back the key up")
            if made.sealing
            else _("add `seal: true` to .dsh-git.yaml, and back the key up")
        )
