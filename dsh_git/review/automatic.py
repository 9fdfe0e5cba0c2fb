"""After `install --auto`: a commit saves the sessions whose changes it holds, and a push takes their refs."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from dsh_git import checking, git, refs, save, sync
from dsh_git.checking import RefUpdate
from dsh_git.errors import DshGitError, explain
from dsh_git.exports import naming
from dsh_git.git import FILE_MODES, TreeEntry, history
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.review import links
from dsh_git.sessions import Catalog, Session, StoredExport, export_folder
from dsh_git.store import records
from dsh_git.system import processes

# Such a commit brings earlier work, which was saved when it was first committed.
_REPLAYING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_EARLIER_COMMITS = 20


@dataclass
class Done:
    saved: list[save.Saved] = field(default_factory=list)
    pushed: list[str] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)


def save_for_commit(project: Project) -> Done:
    """No failure here stops the commit."""
    done, catalog, staged = Done(), Catalog(project), dict[str, str]()
    if any((project.repo.git_dir / name).exists() for name in _REPLAYING):
        return done
    try:
        _unstage_leftovers(project)
        _note_removed_exports(catalog)
        found = links.sessions_in_staged(project)
    except Exception as error:
        return Done(notices=[Reason("auto-save-failed", session="-", why=explain(error).reason)])
    for session in (session for session in map(catalog.session, found) if session.logs):
        try:
            if links.is_taken_out(session):
                done.notices.append(Reason("export-taken-out", session=session.id))
                continue
            earlier = session.export_file.name if session.export_file else None
            done.saved.append(saved := save.save_session(session, save.SaveOptions(), _require_fit))
            done.notices += saved.notices
            if saved.file and (blob := _stage(project, saved.file, session.ref_key, earlier)):
                staged[saved.file] = blob
                project.store.auto_staged.write(records.AutoStaged(staged))
            elif saved.file:
                done.notices.append(Reason("export-not-staged", file=saved.file))
        except Exception as error:
            done.notices.append(Reason("auto-save-failed", session=session.id, why=explain(error).reason))
    return done


def _unstage_leftovers(project: Project) -> None:
    """What was staged for an abandoned commit must not leave with an unrelated one."""
    repo, record = project.repo, project.store.auto_staged.read()
    project.store.auto_staged.remove()
    for path, blob in record.blobs.items() if record else ():
        committed = repo.blob_ids([f"HEAD:{path}"]).get(f"HEAD:{path}")
        is_left = committed != blob and (repo.root / path).parent == export_folder(repo)
        for index in checking.indexes_of_commit(repo) if is_left else ():
            if history.indexed(repo, index, path) == blob:
                entry = TreeEntry(path, FILE_MODES[0], committed) if committed else None
                history.restage(repo, index, {path: entry})


def _note_removed_exports(catalog: Catalog) -> None:
    """Those that this commit removes, or whose file is deleted. A renamed one is still in the folder."""
    repo = catalog.project.repo
    staged = history.staged_changes(repo, *naming.PATHSPECS)
    blobs = [change.before for change in staged if not change.after]
    kept = {
        StoredExport.in_blob(repo, TreeEntry("", FILE_MODES[0], one.after)).id
        for one in staged
        if blobs and one.after
    }
    missing = git.split_paths(repo.git("ls-files", "-dz", "--", *naming.PATHSPECS))
    for blob in (*blobs, *repo.blob_ids(f"HEAD:{path}" for path in missing).values()):
        session = catalog.session(StoredExport.in_blob(repo, TreeEntry("", FILE_MODES[0], blob)).id)
        if session.logs and session.id not in kept and (blob in blobs or not session.export_file):
            _take_out(session)


def _stage(project: Project, path: str, key: str, earlier_name: str | None) -> str | None:
    """Not if the person keeps it out of Git. A save may have renamed the file."""
    repo = project.repo
    earlier = str(PurePosixPath(path).with_name(earlier_name)) if earlier_name else path
    if git.ignore.ignored(repo.root, [path]):
        return None
    tip = refs.read(repo, key).newest(repo)
    assert tip is not None and tip.export is not None
    for index in checking.indexes_of_commit(repo):
        history.restage(repo, index, {earlier: None, path: TreeEntry(path, FILE_MODES[0], tip.export.blob)})
    return tip.export.blob


def push_along(project: Project, remote: str, updates: list[RefUpdate]) -> Done:
    """Without --auto nothing is sent, and there is one hint if a ref is behind."""
    repo, catalog = project.repo, Catalog(project)
    sent = [update for update in updates if update.new]
    sends_session_refs = any(update.ref.startswith(refs.NAMESPACE) for update in sent)
    if not sent or sends_session_refs or remote != refs.chosen_remote(repo) or not catalog.session_refs:
        return Done()
    commits = history.commits(repo, [*(str(update.new) for update in sent), "--not", f"--remotes={remote}"])
    named = _named_by(catalog, commits)
    if project.store.is_automatic():  # A call that pushes its own commit sends a journal that is not settled.
        earlier = history.commits(repo, [f"-{_EARLIER_COMMITS}", *(str(update.new) for update in sent)])
        named |= {
            key for key in _named_by(catalog, earlier) if not catalog.session_refs[key].is_waiting(repo)
        }
    keys = [key for key in sorted(named) if _is_behind(catalog, key)]
    if not keys or (is_dry_run := _is_dry_run()):
        return Done()
    # Unless it is forced, Git rejects a push over a commit that we lack, but only after this hook.
    is_unsure = is_dry_run is None or any(update.old and not repo.commit_id(update.old) for update in sent)
    if is_unsure or not project.store.is_automatic() or _is_any_ignored(catalog, keys):
        return Done(notices=[Reason("ref-is-behind")])
    try:
        outcomes = sync.push_sessions(
            catalog, [*map(catalog.session, keys)], dry_run=False, push_deleted=lambda _: False
        )
    except Exception as error:
        return Done(notices=[Reason("auto-push-failed", session=", ".join(keys), why=explain(error).reason)])
    failures = [
        Reason("auto-push-failed", session=outcome.name, why=outcome.error.reason)
        for outcome in outcomes
        if outcome.error
    ]
    return Done(pushed=[outcome.name for outcome in outcomes if outcome.result], notices=failures)


def _named_by(catalog: Catalog, commits: list[str]) -> set[str]:
    named = links.named_by(catalog.project, commits).values()
    return {key for keys in named for key in keys if key in catalog.session_refs}


def _is_any_ignored(catalog: Catalog, keys: list[str]) -> bool:
    """Whoever keeps an export out of Git may not want its ref sent either."""
    root, stored = catalog.project.repo.root, (catalog.session(key).export_file for key in keys)
    paths = [file.path.relative_to(root).as_posix() for file in stored if file and file.path]
    return bool(paths and git.ignore.ignored(root, paths))


def _is_behind(catalog: Catalog, key: str) -> bool:
    with suppress(DshGitError):
        session, is_waiting = catalog.session(key), catalog.session_refs[key].is_waiting(catalog.project.repo)
        return not links.is_taken_out(session) and (is_waiting or sync.is_journal_behind(session))
    return False


def _is_dry_run() -> bool | None:
    """Git does not tell a hook, and a push that starts in one would really publish. None is "unknown"."""
    for words in (words for words in processes.ancestors_command_lines() if "push" in words):
        options = words[words.index("push") :]
        return any(re.fullmatch(r"--dr[a-z-]*|-[a-zA-Z]*n[a-zA-Z]*", word) for word in options)
    return None


def _require_fit(plan: save.SavePlan) -> None:
    repo, size = plan.session.project.repo, save.size_of(plan)
    if checking.sizes.would_be_refused(repo, size) and (limit := checking.sizes.exceeded_limit(repo, size)):
        raise DshGitError(checking.sizes.advice(plan.export, size, limit))


def _take_out(session: Session) -> None:
    file = session.project.store.save_note(session.id)
    if note := file.read():
        note.is_taken_out = True
        file.write(note)
