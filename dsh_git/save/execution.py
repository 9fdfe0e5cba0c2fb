"""Carrying out a save.

The export is written beside its file, that blob is committed to the ref by compare-and-swap, and only then
is the file put in its place. So the ref never lacks what the file has.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_git import exports, files, gate, git, host, rollback, sessions
from dsh_git.errors import DshGitError
from dsh_git.git import ObjectWriter
from dsh_git.save import report, sealed_saves
from dsh_git.save.floor import Floor
from dsh_git.save.next_save import NextSave, commit_message
from dsh_git.store.records import SaveNote

_MOST_SEEN = 200  # One that is forgotten is only compared once more.


def write_save(plan: NextSave, *, with_file: bool) -> bool:
    """Write a plan, under the store's lock for saves. Returns whether anything changed."""
    project = plan.session.project
    writer = git.writer(project.repo)
    if not with_file:
        if plan.stored and plan.stored.blob:
            return _commit(plan, writer, plan.stored.blob)
        path = project.store.export_in_making(plan.name)
        changed = _write_file(plan, writer, path)
        files.remove(path)
        return changed
    path = sessions.export_folder(project.repo) / plan.name
    existing = plan.session.export_file
    if plan.stored and existing and existing.path == path:
        blob = plan.stored.blob_id(project.repo)
        if blob == existing.blob_id(project.repo):
            _remove_leftovers(path.parent)
            return _commit(plan, writer, blob if plan.stored.blob else writer.blob_from_file(path))
    _write_file(plan, writer, path)
    _have_forges_fold(path.parent)
    for other in plan.session.catalog.export_files:
        if other.path and other.path != path and other.id == plan.session.id:
            files.remove(other.path)
    return True


def _remove_leftovers(folder: Path) -> None:
    """Remove what killed saves have left. The lock says that no other is writing."""
    for leftover in folder.glob(".dsh-git-*.tmp"):
        files.remove(leftover)


def _have_forges_fold(folder: Path) -> None:
    """Write the attributes by which a forge folds an export's diff.

    A forge takes attributes only from a committed file. One that the team has emptied stays so.
    """
    path = folder / ".gitattributes"
    if not os.path.lexists(path):
        files.write(path, [b"*.json linguist-generated gitlab-generated eol=lf\n"], 0o666)


def _write_file(plan: NextSave, writer: ObjectWriter, path: Path) -> bool:
    """Write the export beside `path`, commit it, and put it in place. Returns whether the ref changed."""
    files.make_directory(path.parent, 0o777)
    _remove_leftovers(path.parent)
    try:
        with files.staging(path, plan.chunks(), 0o666) as temporary:
            exports.require_size(temporary.stat().st_size)
            return _commit(plan, writer, writer.blob_from_file(temporary))
    finally:
        with suppress(OSError):
            path.parent.rmdir()  # Only if a failed save has left it empty.


def _commit(plan: NextSave, writer: ObjectWriter, blob: str) -> bool:
    project = plan.session.project
    message = commit_message(plan.session, plan.ref.key)
    changed = plan.ref.commit(project.repo, writer, plan.tree(writer, blob), message)
    note_save(plan, blob)
    if changed:
        project.store.caches.drop_readings()  # They may have what this save hides.
    _expect_trailers(plan)
    return changed


def note_save(plan: NextSave, blob: str, *, is_sent_without_file: bool = False) -> None:
    """Note in this clone that a plan is now the session's last save.

    One that is only brought up to date keeps the last one's `is_sent_without_file`.
    """
    session = plan.session
    note = _note(plan, blob)
    if not plan.options.adds_events:
        is_sent_without_file = plan.last.note.is_sent_without_file
    note.is_sent_without_file = is_sent_without_file
    session.project.store.save_note(session.id).write(note)
    if session.logs:
        turns = max([1, *host.turn_cuts.turn_numbers(plan.export.conversation)])
        record = msgspec.structs.replace(plan.record_for_floor, rules=note.rules)
        lost_originals = plan.last.floor.lost_originals
        if plan.options.adds_events:  # Only such a save asks about them.
            lost_originals = sorted(plan.hidden.lost_originals)
        Floor(record, note.private_files, turns=turns, lost_originals=lost_originals).write(session)
    gate.CleanCache(session.project).add(plan.name, blob)
    if plan.options.lifts_private_mark and session.is_private:
        session.project.home.mark(session.id, is_private=False)


def _note(plan: NextSave, blob: str) -> SaveNote:
    last = plan.last
    clean = plan.draft.scrubbed.clean_stretches
    replaced = [save.export.blob for save in (last.ref.local, last.ref.remote) if save and save.export]
    lengths = {log.id: len(log.events) for log in plan.draft.sources}
    return SaveNote(
        blob=blob,
        seen=list(dict.fromkeys([*last.seen, *replaced]))[-_MOST_SEEN:],
        lengths=lengths if plan.options.adds_events else last.note.lengths,
        recipients=plan.recipients,
        rules=[(rule.kind, rule.pattern) for rule in plan.session.project.policy.rules],
        private_files=sorted({*last.note.private_files, *report.safe_names(plan, plan.draft.withheld.files)}),
        is_export_removed=last.note.is_export_removed and not plan.options.adds_events,
        originals={one.session.id: one.last.tip.commit if one.last.tip else "" for one in plan.originals},
        clean_stretches=sorted(clean.stretches),
        sought=clean.sought,
        digest=plan.digest,
        journal_digest=plan.journal_digest,
        unfit=[earlier for earlier in sealed_saves.unfit_blobs(plan) if earlier != blob],
    )


def _expect_trailers(plan: NextSave) -> None:
    """Tell the commit-msg hook which paths should bring this session's trailer."""
    if not (history := plan.sources.history):
        return
    with suppress(DshGitError):  # Its worktree may be gone, and then there is no commit to come.
        if paths := {change.path for change in history.standing_changes(rollback.undone(history))}:
            plan.session.project.store.uncommitted.add(plan.session.id, paths)
