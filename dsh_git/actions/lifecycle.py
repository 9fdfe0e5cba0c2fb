"""A session's life cycle: archive, delete, restore and purge.

A removal is a state machine. Each state is written before its step, and each step can be repeated, so
a removal that was killed anywhere is finished by the next one.
"""

import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import files
from dsh_git.actions import batch, catalog, gc, journals, model_notices, rollback, sessions, track, trash
from dsh_git.actions.planning import Report, Request
from dsh_git.actions.project import Project
from dsh_git.actions.trash import Removal
from dsh_git.errors import DshGitError, InterruptedWorkError, explain
from dsh_git.host import companion, running, sidebar, store
from dsh_git.host.store import StoredSession
from dsh_git.rollback import intent as intents
from dsh_git.rollback.disk import Forecast
from dsh_git.tracking.journal import Journal


@dataclass(frozen=True)
class Options:
    purge: bool = False
    keep_changes: bool = False
    committed: bool = False
    force: bool = False


@dataclass
class Tidied:
    id: str
    title: str
    state: str
    subagents: int = 0
    rollback: Report | None = None
    failures: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def find(project: Project, query: str) -> tuple[str, str]:
    """A session's id and title, wherever it is in its life."""
    titles = dict.fromkeys(journals.tracked_sessions(project), "")
    titles |= {removal.session: removal.title for removal in trash.removals(project)}
    titles |= {row.id: row.title for row in sessions.rows(project)}
    files_by_id = {shared.id: shared.name for shared in catalog.in_files(project)}
    gone = {one.session for one in trash.removals(project) if one.purge and one.state == "complete"} - {query}
    candidates = [session for session in titles if session not in gone]
    session = batch.pick(
        query,
        candidates,
        lambda one: (one, titles[one], files_by_id.get(one, "")),
        what="session",
        listing="sessions --all",
    )
    return session, titles[session]


def set_archived(project: Project, query: str, *, archive: bool, dry_run: bool) -> Tidied:
    session, title = find(project, query)
    if project.store.find(session) is None:
        raise DshGitError(
            f"{session} is not in DSH's store", hint="if it is in the trash, `git dsh restore` it first"
        )
    if not dry_run:
        sidebar.set_archived(project.home, session, archive=archive)
    return Tidied(session, title, "archived" if archive else "active")


def _family(project: Project, session: str) -> list[StoredSession]:
    return next((family for family in sessions.families(project) if family[0].id == session), [])


def _request(removal: Removal) -> Request:
    return Request("rollback", removal.session, force=removal.force, keep_committed=not removal.committed)


def _removal(project: Project, session: str, title: str, options: Options) -> Removal:
    removal = trash.removal_of(project, session)
    if removal is None or removal.state == "active":
        family = _family(project, session)
        removal = Removal(session, title, family[0].cwd if family else "", {}, time.time())
    elif removal.state == "restoring":
        raise DshGitError(
            f"a restore of {session} was interrupted", hint="run `git dsh restore` for it again"
        )
    elif removal.state == "complete" or removal.was_interrupted:
        # Its changes were settled the way that was asked for then.
        is_settled = removal.state == "complete" and not options.committed
        keep_changes = options.keep_changes or removal.keep_changes or is_settled
        options = Options(
            options.purge,
            keep_changes,
            options.committed or removal.committed,
            options.force or removal.force,
        )
    for member in _family(project, session):
        removal.folders.setdefault(member.id, member.log.parent.relative_to(project.store.root).as_posix())
    removal.purge |= options.purge
    removal.keep_changes = options.keep_changes or not project.policy.rollback_on_delete
    removal.committed, removal.force = options.committed, options.force
    return removal


def _will_roll_back(project: Project, removal: Removal) -> bool:
    return not removal.keep_changes and Journal.of(project.repo.private_dir, removal.session).exists()


def preview_removals(
    project: Project, queries: Sequence[str], options: Options
) -> list[batch.Outcome[Tidied]]:
    """In the order to remove them in: newest work first, each planned on what the earlier ones leave."""
    found = batch.each(queries, lambda query: find(project, query))

    def last_worked(session: str) -> float:
        with suppress(DshGitError, OSError):
            return max(
                (one.time for one in Journal.of(project.repo.private_dir, session).read().entries), default=0
            )
        return 0

    titles, forecast = dict(one.result for one in found if one.result), Forecast()
    ordered = sorted(titles, key=last_worked, reverse=True)
    previews = batch.each(
        ordered, lambda one: _preview(project, _removal(project, one, titles[one], options), forecast)
    )
    return [*(batch.Outcome[Tidied](one.name, error=one.error) for one in found if one.error), *previews]


def _preview(project: Project, removal: Removal, forecast: Forecast) -> Tidied:
    result = Tidied(removal.session, removal.title, removal.state if removal.logs != "in_store" else "active")
    result.subagents = max(0, len(removal.folders) - 1)
    if _will_roll_back(project, removal) and not intents.unfinished(project.repo):
        result.rollback = rollback.preview(project, _request(removal), forecast)
    elif not removal.keep_changes:
        result.notices.append("it is untracked, so no files change")
    return result


def remove(project: Project, query: str, options: Options, *, expected: str | None = None) -> Tidied:
    """With `expected`, the rollback must still be the one with that id."""
    with files.locked(project.repo.private_dir / "removal.lock"):
        removal = _removal(project, *find(project, query), options)
        notices = _release(project, removal)
        if expected and _will_roll_back(project, removal):
            if rollback.preview(project, _request(removal)).id != expected:
                raise DshGitError(
                    "the worktree changed after the removal was planned", hint="preview it again"
                )
        if not removal.was_interrupted or removal.state == "delete_requested":
            removal.enter(project, "delete_requested")
        return _advance(project, removal, notices)


def resume_interrupted(project: Project, but: Container[str] = ()) -> list[batch.Outcome[Tidied]]:
    def resume(removal: Removal) -> Tidied:
        if removal.state == "restoring":
            return restore(project, removal.session, dry_run=False)
        return remove(project, removal.session, Options())

    waiting = [
        removal
        for removal in trash.removals(project)
        if removal.was_interrupted and removal.session not in but
    ]
    return batch.each(waiting, resume, lambda removal: removal.session)


def _release(project: Project, removal: Removal) -> list[str]:
    """A loaded session whose folder is removed goes on taking prompts that are never saved."""
    family = _family(project, removal.session)
    answers = (
        running.ask(project.home, {"op": "release", "sessions": list(removal.folders)}) if family else []
    )
    if any(one.is_locked() for one in family) or any(answer.get("loaded") for answer in answers):
        raise DshGitError(
            f"a running DSH has {removal.session} loaded, and would not release it",
            hint="close the session there, or stop that DSH",
        )
    if not any(one.may_be_loaded_without_lock() for one in family):
        return []
    if answers and not any(answer.get("error") for answer in answers):
        return ["this log has no lock; the running DSH says that it does not have it loaded"]
    raise DshGitError(
        f"{removal.session} may be loaded: its log has no lock, "
        f"and was written less than {store.RECENT_SECONDS} seconds ago",
        hint="stop that DSH, and try again in two minutes",
    )


def _advance(project: Project, removal: Removal, notices: list[str]) -> Tidied:
    result = Tidied(removal.session, removal.title, "", max(0, len(removal.folders) - 1), notices=notices)
    try:
        if removal.state in ("delete_requested", "rolling_back"):
            removal.enter(project, "rolling_back")
            result.rollback = _roll_back(project, removal)
            removal.enter(
                project, "rollback_failed" if removal.conflicts or removal.failures else "rollback_verified"
            )
        _mark_seen(project, removal)
        if not removal.purge:  # Again after a kill, since the session may have gone on meanwhile.
            trash.copy_in(project, removal)
        if removal.logs == "in_store":
            removal.logs = "destroyed" if removal.purge else "in_trash"
        removal.enter(project, "session_deleted")
        _clear_away(project, removal, result)
        is_verified = not removal.conflicts and not removal.failures
        if removal.purge and is_verified:
            gc.forget_session(project, removal.session)
        removal.enter(project, "complete" if is_verified else "rollback_failed")
    except (OSError, DshGitError) as error:
        verb = "purge" if removal.purge else "delete"
        raise InterruptedWorkError(
            explain(error).message,
            changed=f"The clean-up stopped at `{removal.state}`.",
            hint=f"run `git dsh {verb} {removal.session}` again",
        ) from None
    result.state, result.failures = removal.state, removal.failures
    if any(shared.id == removal.session for shared in catalog.everything(project)):
        result.notices.append(
            f"its export and ref stay; withdraw them with `git dsh retract {removal.session}`"
        )
    return result


def _roll_back(project: Project, removal: Removal) -> Report | None:
    removal.conflicts, removal.failures = [], []
    if not _will_roll_back(project, removal):
        return None
    try:
        found = journals.private(project, removal.session)
        assert found is not None
        if (unfinished := intents.unfinished(found.project.repo)) and unfinished.session == removal.session:
            rollback.resume_interrupted(found.project)
        track.take_last_diff(found.project, removal.session)
        report = rollback.run(project, _request(removal))
    except InterruptedWorkError:
        raise
    except DshGitError as error:
        removal.failures = [error.message]
        return None
    removal.conflicts = [conflict.path for conflict in report.conflicts]
    return report


def _mark_seen(project: Project, removal: Removal) -> None:
    """Or its own export would look new to this machine, and a bare `load` would revive it."""
    if family := _family(project, removal.session):
        events = sessions.glances(project, family[:1])[removal.session]["events"]
        companion.mark_seen(project.home, removal.session, events)


def _clear_away(project: Project, removal: Removal, result: Tidied) -> None:
    trash.remove_from_store(project, removal)
    for member in removal.folders:
        if removal.purge and len((cached := sidebar.cache_file(project.home, member)).name) <= 255:
            files.remove(cached)
    if removal.folders:
        _update_sidebar(lambda: sidebar.withdraw(project.home, removal.session), result)
    if removal.purge:
        trash.empty(project, removal)
        sessions.forget_titles(project)
        model_notices.take(project, removal.session)
        removal.logs, removal.title = "destroyed", ""


def _update_sidebar(update: Callable[[], None], result: Tidied) -> None:
    try:
        update()
    except DshGitError as error:
        result.notices.append(f"{error.message}; restart DSH to see the change in its sidebar")


def restore(project: Project, query: str, *, dry_run: bool) -> Tidied:
    with files.locked(project.repo.private_dir / "removal.lock"):
        session, title = find(project, query)
        removal = trash.removal_of(project, session)
        if removal is None or removal.state == "active":
            raise DshGitError(f"{session} is not in the trash", hint="see `git dsh sessions --trash`")
        if removal.logs == "destroyed" or (removal.purge and removal.logs == "in_trash"):
            raise DshGitError(f"{session} was purged, and cannot be restored")
        if removal.logs == "in_trash" and not removal.was_interrupted and project.store.find(session):
            raise DshGitError(f"DSH's store has another session with the id {session}")
        result = Tidied(session, title, "active", max(0, len(removal.folders) - 1))
        if not dry_run:
            _restore(project, removal, result)
    if (unfinished := intents.unfinished(project.repo)) and unfinished.session == session:
        result.notices.append(
            "its rollback was interrupted; `git dsh rollback --abort` brings its files back"
        )
    elif intents.last_undoable(project.repo, session):
        result.notices.append(
            f"its files stay rolled back; `git dsh rollback --undo {session}` brings them back"
        )
    return result


def _restore(project: Project, removal: Removal, result: Tidied) -> None:
    removal.enter(project, "restoring")
    if removal.is_in_trash:
        trash.copy_out(project, removal)
        removal.logs = "in_store"
        removal.enter(project, "restoring")
    if removal.folders:
        _update_sidebar(
            lambda: sidebar.announce(project.home, removal.session, removal.cwd, removal.title), result
        )
    trash.empty(project, removal)
    removal.purge, removal.title = False, ""
    removal.enter(project, "active")
