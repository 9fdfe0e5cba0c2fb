"""Saving a session: plan, write its export, and commit that to the session's ref."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dsh_git import checking, exports, files, git, journal, limits, refs, rollback, sessions
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.git import Writer
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Session
from dsh_git.sharing import keys
from dsh_git.sharing.plans import SaveOptions, SavePlan, plan_save

_LARGEST_HEADER = 16 * limits.KIB


@dataclass(frozen=True)
class Saved:
    id: str
    title: str
    file: str | None
    ref: str
    changed: bool
    events: int
    subagents: int
    redactions: dict[str, int]
    left_out: dict[str, int]
    allowed_values_used: int
    images: int
    sealed_for: list[str]
    places: list[exports.Place]
    private_files: list[str]
    instructions: list[str]
    withheld: dict[str, Reason]
    notices: list[Reason]
    turns: int
    changes: int
    fingerprint: str
    is_too_large: bool


def require_host_store(project: Project) -> None:
    if not project.host_logs.root.is_dir():
        raise DshGitError("no-host-store", path=project.host_logs.root)


def choose_sessions(catalog: Catalog, *, everything: bool) -> list[Session]:
    """For a save that names none: the newest session, or all that are not retracted."""
    found = list(catalog.own.values())
    if everything:
        found = [session for session in found if not session.is_retracted]
    elif not found:
        raise DshGitError(
            "no-sessions-here", store=catalog.project.host_logs.root, root=catalog.project.repo.root
        )
    started = [session for session in found if _is_started(session)]
    worked_on = [session for session in started if not session.is_untouched_copy]
    if started and not worked_on and not everything:
        raise DshGitError("only-untouched-copies")
    return (worked_on if started else found)[: None if everything else 1]


def _is_started(session: Session) -> bool:
    """DSH makes a log as soon as a new chat is opened. A large one need not be read."""
    if session.logs[0].size > _LARGEST_HEADER:
        return True
    return bool(session.log_summary and (session.log_summary.events or session.log_summary.problem))


def save(
    session: Session,
    options: SaveOptions,
    *,
    dry_run: bool = False,
    shown: str | None = None,
    must_fit: bool = False,
) -> Saved:
    """`shown` is the fingerprint of a preview, from which the save must not differ.

    With `must_fit`, nothing is written that the forge would refuse.
    """
    project = session.project
    if session.ref.is_retracted(project.repo):
        raise DshGitError("session-retracted", session=session.id)
    if dry_run:
        return describe(plan_save(session, options))
    keys.require_confirmed(project, by_model=bool(options.saver))
    with project.store.locked("save"):
        session.catalog.forget_exports()  # Another save may have finished meanwhile.
        plan = plan_save(session, options)
        if shown not in (None, plan.fingerprint):
            raise DshGitError("changed-since-preview", session=session.id)
        if (
            must_fit
            and (excess := _excess(plan))
            and checking.sizes.would_be_refused(project.repo, excess[0])
        ):
            raise DshGitError(checking.sizes.advice(plan.export, *excess))
        keys.require_confirmed(plan.session.project, by_model=bool(options.saver))
        return describe(plan, changed=_write(plan))


def _write(plan: SavePlan) -> bool:
    """Returns whether anything changed."""
    project, existing = plan.session.project, plan.session.export_file
    writer, in_worktree = git.writer(project.repo), project.policy.store == "files"
    path = (
        sessions.export_folder(project.repo) / plan.name
        if in_worktree
        else project.store.export_in_making(plan.name)
    )
    if plan.stored and plan.stored.path == path:
        files.remove_leftovers(path)
        blob = plan.stored.blob_id(project.repo)
        return _commit(plan, writer, blob if project.repo.blob_sizes([blob]) else writer.blob_from_file(path))
    changed = _write_file(plan, writer, path)
    if not in_worktree:
        path.unlink()
    elif existing and existing.path and existing.path != path:
        files.remove(existing.path)
    return changed or in_worktree


def _write_file(plan: SavePlan, writer: Writer, path: Path) -> bool:
    """Write beside `path`, commit that to the ref, and only then put the file in its place."""
    files.make_directory(path.parent, 0o777)
    for leftover in path.parent.glob(".dsh-git-*.tmp"):
        leftover.unlink()
    try:
        with files.staging(path, plan.chunks(), 0o666) as temporary:
            exports.require_size(temporary.stat().st_size)
            return _commit(plan, writer, writer.blob_from_file(temporary))
    finally:
        with suppress(OSError):
            path.parent.rmdir()  # Only if a failed save has left it empty.


def _commit(plan: SavePlan, writer: Writer, blob: str) -> bool:
    project, tree = plan.session.project, plan.tree(writer, blob)
    changed = plan.commit(writer, tree)
    journal_blob = tree[refs.JOURNAL] if plan.journal else plan.record.journal_blob
    project.store.last_save(plan.session.id).write(
        msgspec.structs.replace(plan.record, blob=blob, journal_blob=journal_blob)
    )
    checking.CleanCache(project).add(plan.name, blob)
    _expect_trailers(plan.session)
    return changed


def _expect_trailers(session: Session) -> None:
    """Tell the commit-msg hook which paths should bring this session's trailer."""
    store, paths = session.project.store, set[str]()
    with suppress(DshGitError):
        if history := journal.private.read(session.project, session.id):
            paths = {change.path for change in history.standing_changes(rollback.undone(history))}
    if paths:
        store.add_uncommitted(session.id, paths)


def _excess(plan: SavePlan) -> tuple[int, int] | None:
    """The export's size and the limit, if it is over that."""
    project = plan.session.project
    size = plan.stored.size if plan.stored else plan.export.approximate_size
    if (limit := checking.sizes.exceeded_limit(project.repo, size)) and project.policy.seal:
        limit = checking.sizes.exceeded_limit(project.repo, size := sum(map(len, plan.chunks())))
    return (size, limit) if limit else None


def describe(plan: SavePlan, *, changed: bool | None = None) -> Saved:
    """With no `changed`, what the save would do."""
    export, policy, excess = plan.export, plan.session.project.policy, _excess(plan)
    return Saved(
        id=export.id,
        title=export.title,
        file=f"{naming.FOLDER}/{plan.name}" if policy.store == "files" else None,
        ref=plan.ref.name,
        changed=plan.stored is None if changed is None else changed,
        events=len(export.conversation.events),
        subagents=len(export.subagents),
        redactions=export.head["dshGit"]["redactions"],
        left_out=export.head["dshGit"]["leftOut"],
        allowed_values_used=plan.scrubbed.allowed_values_used,
        images=len(export.attachments),
        sealed_for=[recipient.name for recipient in policy.recipients] if policy.seal else [],
        places=exports.places(export),
        private_files=plan.private_files,
        instructions=plan.instructions,
        withheld=journal.shared.withheld(plan.journal) if plan.journal else {},
        notices=[*plan.notices, *([checking.sizes.advice(export, *excess)] if excess else [])],
        turns=export.head["stats"]["turns"],
        changes=len(plan.journal["changes"]) if plan.journal else 0,
        fingerprint=plan.fingerprint,
        is_too_large=excess is not None,
    )
