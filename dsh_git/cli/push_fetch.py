"""push, fetch and retract."""

import os
from pathlib import Path

import click

from dsh_git import refs, save, sessions, sync
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.cli.save_sessions import confirm_recipients, confirm_save, say_saved
from dsh_git.documents import to_json
from dsh_git.errors import UsageError
from dsh_git.messages import _, ngettext
from dsh_git.sessions import Scope, Session
from dsh_git.system import processes
from dsh_git.terminal import one_line, short


def describe_share(shared: sync.automatic.Shared, *, is_forecast: bool = False) -> str:
    """Say in one line what went with a push, or what stayed and how to send it."""
    if not shared.id:
        return one_line(
            _("could not tell whether a session is behind these commits: {why}", why=shared.held_back)
        )
    # An agent's shell would carry the title of a session that stays here into its own.
    may_be_named = shared.title and (shared.turns or not processes.agent_in(os.environ))
    title = f'"{shared.title}"' if may_be_named else short(shared.id)
    turns = _("turn 1") if shared.turns == 1 else _("turns 1-{last}", last=shared.turns)
    if not shared.turns:
        text = _("would not share {title}: {why}") if is_forecast else _("did not share {title}: {why}")
        return one_line(text.format(title=title, why=shared.held_back))
    text = _("would share {title}, {turns}") if is_forecast else _("shared {title}, {turns}")
    if shared.was_there:
        text = _("already shared {title}, {turns}")
    parts = [text.format(title=title, turns=turns)]
    if shared.redactions:
        parts.append(_("redacted: {kinds}", kinds=output.counts(shared.redactions)))
    if shared.held_back:
        parts.append(str(shared.held_back))
    return one_line("; ".join(parts))


def say_forecast(rows: list[sync.automatic.Shared]) -> None:
    output.listing(
        _("The next `git push` of this branch:"), [describe_share(row, is_forecast=True) for row in rows]
    )


def _save_and_push(names: tuple[str, ...], *, dry_run: bool, yes: bool) -> int:
    if not names:
        raise UsageError("name-the-session-to-send")
    catalog = options.catalog()
    remote = refs.require_remote(catalog.project.repo).name

    def send(session: Session) -> save.Saved:
        plan = sync.SaveAndPushPlan(session)
        if not dry_run:
            plan.catch_up()
        say_saved(plan.preview, dry_run=True)
        if dry_run:
            return plan.preview
        confirm_save(plan, yes=yes)
        if yes:
            return plan.run()
        return options.confirm(plan, _("Send all its turns to {remote}?", remote=remote))

    def present(saved: save.Saved) -> None:
        shared = sync.automatic.Shared(id=saved.id, title=saved.title, turns=max(1, saved.turns))
        say(describe_share(shared, is_forecast=dry_run))

    return output.outcomes(options.for_each(catalog, names, Scope.STORED, send), present)


@options.command("push", "", "4f2a9c1e", '--save "login bug"')
@click.argument("names", nargs=-1, metavar="[SESSION...]")
@click.option(
    "--save", "saves_first", is_flag=True, help="Save all turns of each SESSION first, with no file, and ask."
)
@options.dry_run
@click.option("-y", "--yes", is_flag=True, help="Do not ask, under --save or about a deleted export file.")
def push_command(names: tuple[str, ...], saves_first: bool, dry_run: bool, yes: bool) -> int:
    """Check saved sessions, and send their refs to the remote.

    Each save is first brought up to today's rules, private files and removals. The remote is
    `git config dsh.remote`, else origin, and never another. Nothing is forced. After `install --auto`,
    -n also shows what the next `git push` would share.
    """
    if saves_first:
        return _save_and_push(names, dry_run=dry_run, yes=yes)

    def push_deleted(session: str) -> bool:
        question = _("The export file of {session} is gone. Push it anyway?", session=short(session))
        return yes or (output.can_ask() and output.confirm(question))

    def present(pushed: sync.Pushed) -> None:
        text = (
            _("Would push {session} to {remote} ({saves})")
            if dry_run
            else _("Pushed {session} to {remote} ({saves})")
        )
        saves = ngettext("{count} save", "{count} saves", pushed.saves)
        if pushed.saves:
            say(text.format(session=short(pushed.id), remote=pushed.remote, saves=saves))
        output.notices(pushed.notices)

    catalog = options.catalog()
    chosen = [sessions.resolve(catalog, name, Scope.SHARED) for name in names]
    done = options.carry_out(sync.PushPlan(catalog, chosen, push_deleted), dry_run=dry_run)
    forecast = sync.automatic.forecast(catalog) if dry_run and not names else []
    if not (done or forecast):
        say(_("Nothing to push."))
    status = output.outcomes(done, present, next_push=forecast)
    say_forecast(forecast)
    return status


@options.command("fetch", "", "https://github.com/contributor/app.git")
@click.argument("source", required=False, metavar="[REMOTE or URL]")
@options.dry_run
def fetch_command(source: str | None, dry_run: bool) -> None:
    """Bring the team's sessions from the remote, or a fork's.

    A fork's can be read and loaded. They are never pushed on, except inside a continuation.
    """
    fetched = options.carry_out(sync.plan_fetch(options.project(), source), dry_run=dry_run)
    output.document(fetched)
    updated = ngettext(
        "{count} new or updated session", "{count} new or updated sessions", len(fetched.updated)
    )
    text = (
        _("Would fetch {sessions} from {remote}, which has {total}.")
        if dry_run
        else _("Fetched {sessions} from {remote}, which has {total}.")
    )
    say(text.format(sessions=updated, remote=fetched.remote, total=fetched.total))
    output.listing(_("Retracted, and dropped here:"), [short(key) for key in fetched.retracted])
    output.notices(fetched.notices)
    if fetched.updated and not dry_run:
        output.hint(_("`git dsh list` shows them, and `git dsh load` imports them"))


@options.command("retract", "4f2a9c1e", "4f2a9c1e --keep")
@click.argument("name", metavar="SESSION")
@click.option("--keep", is_flag=True, help="Leave a freshly redacted copy instead of an empty marker.")
@options.dry_run
@options.yes
def retract_command(name: str, keep: bool, dry_run: bool, yes: bool) -> None:
    """Withdraw a shared session, here and on the remote.

    Its ref is replaced by one commit with no history. If a secret leaked, rotate it first.
    """
    project = options.project()
    plan = sync.RetractPlan(project, name, Path.cwd(), keep=keep)
    planned = plan.preview
    _say_retraction(planned, keep=keep)
    if not dry_run:
        if keep:
            confirm_recipients(project, yes=yes)
        if yes:
            plan.run()
        else:
            options.confirm(plan, _("Retract it?"))
        say(_("Retracted {session}.", session=short(planned.id)))
    output.document({**to_json(planned), "ran": not dry_run})


def _say_retraction(planned: sync.Retraction, *, keep: bool) -> None:
    """Say what a retraction replaces, and what is beyond its reach."""
    places = (
        _("here and on {remote}", remote=planned.remote)
        if planned.reaches_remote
        else _("here; no remote has it")
    )
    replacement = _("a freshly redacted copy") if keep else _("an empty marker")
    text = _("Replace every save of {session} by {replacement}, {places}.")
    say(text.format(session=short(planned.id), replacement=replacement, places=places))
    beyond_reach = [
        _("copies in other clones, and sessions that were loaded from them"),
        _("the forge's cache, and the remote's old objects until it runs `git gc`"),
        _("reviews that CI has written from it; delete those runs"),
    ]
    if planned.file and keep:
        say(_("The copy also replaces {file}. Commit it.", file=planned.file))
    elif planned.file:
        beyond_reach.append(_("the file {file}; remove it yourself", file=planned.file))
    beyond_reach += [
        _("the branch commit {commit}, which holds the export", commit=commit[:12])
        for commit in planned.commits
    ]
    beyond_reach += [
        _(
            "{session}, by {author}, which continues it; afterwards run `git dsh retract --keep {session}`",
            session=short(other.id),
            author=other.saved_by or "?",
        )
        for other in planned.continuations
    ]
    beyond_reach += [
        _("your loaded copy {session}; `git dsh purge {session}` removes it", session=short(own))
        for own in planned.loaded
    ]
    output.listing(_("This cannot take back:"), beyond_reach)
    output.notices(planned.notices)
