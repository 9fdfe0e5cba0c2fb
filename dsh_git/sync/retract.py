"""Withdrawing a session: its ref is replaced, here and on the remote, by a commit with no past."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dsh_git import files, gate, git, plans, refs, save, sessions
from dsh_git.errors import DshGitError, changing
from dsh_git.exports import file_names
from dsh_git.git import ObjectWriter, Repository, history
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.save import SaveOptions
from dsh_git.sessions import Catalog, Scope, Session, StoredExport
from dsh_git.sync import lineage

_BRANCHES_AND_TAGS = ("--branches", "--tags", "--remotes")


@dataclass(frozen=True)
class Continuation:
    """A shared session that began as a copy of the one that is retracted."""

    id: str
    saved_by: str


@dataclass(frozen=True)
class Retraction:
    """What a retraction does, and what it leaves.

    `id` is the ref's key. `remote_refs` is what the remote held, and is the lease for the push.
    With `sends_first_ref`, a remote that may have had only the file gets the empty marker.
    `continuations` are the shared sessions that began as a copy of it, and `loaded` this machine's.
    """

    id: str
    keep: bool
    remote: str | None
    remote_refs: dict[str, str]
    file: str | None
    commits: list[str]
    continuations: list[Continuation]
    loaded: list[str]
    sends_first_ref: bool
    notices: list[Reason]

    @property
    def reaches_remote(self) -> bool:
        """Tell whether the remote learns of it. One that never had the session need not."""
        return bool(self.remote_refs) or self.sends_first_ref


class RetractPlan(Plan[Retraction]):
    """Retracting a session, which only the remote may have. With `keep`, a freshly redacted copy stays."""

    def __init__(self, project: Project, name: str, cwd: Path, *, keep: bool) -> None:
        self._project = project
        self._name = name
        self._cwd = cwd
        self._keep = keep

    def _foresee(self) -> Retraction:
        return _foresee(self._project, self._name, self._cwd, keep=self._keep)

    @property
    def destroys(self) -> bool:
        return True

    def run(self, shown: str | None = None) -> Retraction:
        # The push has a lease on what the preview found, so it need not be worked out again.
        if shown not in (None, self.fingerprint):
            raise plans.stale(self.preview.id)
        _retract(self._project, self.preview)
        return self.preview


def _foresee(project: Project, name: str, cwd: Path, *, keep: bool) -> Retraction:
    repo = project.repo
    remote = refs.require_remote(repo) if repo.config("dsh.remote") else refs.find_remote(repo)
    notices: list[Reason] = []
    fetchable = remote.refs(refs.NAMESPACE) if remote else {}
    at_push_url = _refs_at_push_url(remote, notices) if remote else {}
    theirs = fetchable | at_push_url
    remote_keys = [ref.rpartition("/")[2] for ref in theirs]
    catalog = Catalog(project, cwd, remote_keys=remote_keys)
    session = sessions.resolve(catalog, name, Scope.SHARED)
    key = session.ref_key
    if session.ref.fork and key not in remote_keys:
        raise DshGitError("session-of-a-fork", session=key)
    stays = _kept_text_test(session) if keep else None
    file = session.export_file
    if file and stays and stays(file):
        file = None
    stored = list(catalog.exports)
    if remote:
        stored += _exports_on(remote, fetchable)
    continuations = _continuations(key, stored, catalog)
    family = {key, *(other.id for other in continuations)}
    # A mirror push leaves copies of tracking refs there as well.
    remote_refs = {ref: commit for ref, commit in theirs.items() if ref.endswith(f"/sessions/{key}")}
    may_have_file = bool(remote and not remote_refs and _was_ever_committed(repo, key))
    if may_have_file and keep:  # The copy may hold turns and patches that have never left.
        notices.append(Reason("kept-copy-not-sent", session=key))
    return Retraction(
        id=key,
        keep=keep,
        remote=remote.name if remote else None,
        remote_refs=remote_refs,
        file=f"{file_names.FOLDER}/{file.label}" if file else None,
        commits=_commits_with_export(repo, history.commits(repo, _BRANCHES_AND_TAGS), key, stays),
        sends_first_ref=may_have_file and not keep,
        notices=notices,
        continuations=continuations,
        loaded=[
            own.id
            for own in catalog.own.values()
            if own.origin and refs.key_for(own.origin.session) in family
        ],
    )


def _refs_at_push_url(remote: refs.Remote, notices: list[Reason]) -> dict[str, str]:
    """Ask the remote's push URL. One that is turned off must not stop a retraction, so a notice says why."""
    try:
        return remote.refs_at_push_url(refs.NAMESPACE)
    except DshGitError as error:
        notices.append(Reason("push-url-not-asked", why=error.reason))
        return {}


def _exports_on(remote: refs.Remote, tips: dict[str, str]) -> list[StoredExport]:
    """Return the exports at the remote's tips. Those that are not here are fetched, and no ref moves."""
    present = refs.saves(remote.repo, tips.values())
    remote.fetch_refspecs([ref for ref, commit in tips.items() if commit not in present])
    saves = refs.saves(remote.repo, tips.values()).values()
    return [StoredExport.in_blob(remote.repo, save.export) for save in saves if save.export]


def _continuations(key: str, stored: list[StoredExport], catalog: Catalog) -> list[Continuation]:
    """Return the copies of a session among these exports, then their copies, and so on."""
    children: dict[str, dict[str, Continuation]] = {}
    for export in stored:
        if export.summary:
            child = Continuation(refs.key_for(export.id), export.summary.saved_by)
            summary = export.inner_summary() or export.summary
            copied = (original.id for original in catalog.session(export.id).copied_from)
            for parent in filter(None, (summary.continues, *summary.originals, *copied)):
                children.setdefault(refs.key_for(parent), {})[child.id] = child
    found = list(children.pop(key, {}).values())
    for child in found:
        found += children.pop(child.id, {}).values()
    return [*{child.id: child for child in found}.values()]


def _kept_text_test(session: Session) -> Callable[[StoredExport], bool]:
    """Return a test of whether a version shows no more than the freshly redacted copy will."""
    try:
        last = save.find_last_save(session)
        if not last.export:
            return lambda _stored: False
        plan = save.plan_save(session, SaveOptions(adds_events=False), last)
    except DshGitError:
        return lambda _stored: False  # Every version is then listed, and the run says what is wrong.
    report = gate.CheckReport()

    def is_fit(stored: StoredExport) -> bool:
        source = gate.CheckedFile(f"{file_names.FOLDER}/{Path(stored.name).name}", stored.open, stored.size)
        report.problems.clear()
        report.add([source], session.project.rules)
        return not report.problems and not save.exposure.in_version(plan, stored)

    return is_fit


def _was_ever_committed(repo: Repository, key: str) -> bool:
    """Tell whether a commit has its export. The reflogs recall a branch that was rewritten or deleted."""
    commits = history.commits(repo, [*_BRANCHES_AND_TAGS, "--reflog"])
    return bool(_commits_with_export(repo, commits, key, stays=None))


def _commits_with_export(
    repo: Repository, commits: list[str], key: str, stays: Callable[[StoredExport], bool] | None
) -> list[str]:
    """Return those of these commits that bring a version of the export, but for those that may stay."""
    versions = history.versions(repo, commits, *file_names.PATHSPECS)
    unfit = set()
    for entry in dict.fromkeys(version.entry for version in versions):
        stored = StoredExport.in_blob(repo, entry)
        if refs.key_for(stored.id) == key and not (stays and stays(stored)):
            unfit.add(entry)
    return list(dict.fromkeys(version.commit for version in versions if version.entry in unfit))


def _fresh_copy(session: Session, writer: ObjectWriter) -> dict[str, str]:
    """Return the tree of the last save, brought up to date. Where none is left, its turns are saved anew."""
    last = save.find_last_save(session)
    if last.is_tombstone and not session.logs:  # A file that is left here may show what its author hid.
        raise DshGitError("retracted-by-author", session=session.id)
    if last.export:
        options = SaveOptions(adds_events=False)
    else:
        turns = save.turns_last_saved(session, last) if session.logs else 0
        if not turns:
            raise DshGitError("no-copy-to-redact")
        options = SaveOptions(last_turn=turns)
    plan = save.plan_save(session, options, last)
    return plan.tree(writer) | {refs.RETRACTION: writer.blob(save.retraction_mark(None))}


def _tombstone(session: Session, writer: ObjectWriter) -> dict[str, str]:
    """Return a tree with no export. It keeps what was hidden, for the session's copies and for `--keep`."""
    try:
        last = save.find_last_save(session)
        record = last.record
        if last.export:
            record = save.plan_save(session, SaveOptions(adds_events=False), last).record_for_floor
    except DshGitError:
        # No damage may stand in the way of a retraction. The floor still has what was hidden here.
        record = None
    return {refs.RETRACTION: writer.blob(save.retraction_mark(record))}


def _retract(project: Project, planned: Retraction) -> None:
    """Replace the session's ref on the remote, and only then here.

    A remote that may have had only the file is told last, since it may take no session refs.
    """
    repo = project.repo
    name = refs.LOCAL + planned.id
    remote = refs.require_remote(repo) if planned.remote_refs else None
    if remote and name in planned.remote_refs:
        tips = remote.tips()
        remote.fetch([key for key in lineage.with_originals(Catalog(project), [planned.id]) if key in tips])
    session = Catalog(project).session(planned.id)
    writer = git.writer(repo)
    tree = _fresh_copy(session, writer) if planned.keep else _tombstone(session, writer)
    commit = writer.commit(None, tree, save.commit_message(session, planned.id))
    if remote:
        _push_retraction(remote, planned, commit)
    with changing(Reason("retraction-incomplete", session=planned.id)):
        known = refs.targets(repo, refs.NAMESPACE)
        git.move_ref(repo, name, commit, known.pop(name, None))
        for ref, target in known.items():
            if ref.endswith(f"/sessions/{planned.id}"):
                git.move_ref(repo, ref, None, target)
        if remote:
            remote.remember(planned.id, commit)
        project.store.caches.drop_texts()
        if planned.keep and planned.file:
            _replace_file(session, tree)
    if planned.sends_first_ref:
        _push_first_ref(refs.require_remote(repo), planned, commit)


def _push_first_ref(remote: refs.Remote, planned: Retraction, commit: str) -> None:
    """Send the empty marker to a remote that has no ref of the session, for teammates' hooks to find."""
    with changing(Reason("retracted-here-only")):
        _push_retraction(remote, planned, commit)
    remote.remember(planned.id, commit)


def _push_retraction(remote: refs.Remote, planned: Retraction, commit: str) -> None:
    """Set the session's ref there, and delete its mirrored copies, if they are as the preview found them."""
    name = refs.LOCAL + planned.id
    updates = dict.fromkeys(planned.remote_refs, "") | {name: commit}
    refused = remote.push(updates, leases={name: "", **planned.remote_refs})
    if not refused:
        return
    error = DshGitError("retraction-refused", remote=remote.name, complaint=next(iter(refused.values())))
    if name in refused:
        raise error
    raise error.after(Reason("mirrored-copy-remains", ref=name))


def _replace_file(session: Session, tree: dict[str, str]) -> None:
    """Give the worktree's export what was kept. Its title, and so its name, may have changed."""
    old = session.export_file
    if not (old and old.path):
        return
    repo = session.project.repo
    name = next(name for name in tree if name not in (refs.JOURNAL, refs.RETRACTION))
    kept = StoredExport.unread(repo, git.TreeEntry(name, git.FILE_MODES[0], tree[name]))
    path = old.path.with_name(name)
    files.write(path, kept.chunks(), 0o666)
    if not old.path.samefile(path):  # Windows and macOS ignore the case of a name.
        files.remove(old.path)
