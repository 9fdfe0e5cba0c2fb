"""Bringing session refs from the one chosen remote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from dsh_git import git, plans, refs
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.refs import Remote
from dsh_git.sessions import Catalog


@dataclass(frozen=True)
class Fetched:
    """The keys of the sessions that a fetch changed. `total` counts all that the remote shares."""

    remote: str
    updated: list[str]
    retracted: list[str]
    total: int
    notices: list[Reason] = field(default_factory=list)


def _known_tips(repo: Repository) -> dict[str, str]:
    return {key: ref.remote.commit for key, ref in refs.read_all(repo).items() if ref.remote}


@contextmanager
def _keeping_retractions(repo: Repository) -> Iterator[None]:
    """Keep the retractions that a plain `git fetch` has brought, and then those that the block brings."""
    refs.keep_retractions(repo)
    yield
    refs.keep_retractions(repo)


def _drop_stale(repo: Repository) -> list[str]:
    """Drop the saves of sessions that have since been retracted. Returns the keys of those that were ours."""
    session_refs = refs.read_all(repo)
    retracted = {key: ref.remote for key, ref in session_refs.items() if ref.remote and ref.remote.retraction}
    if not retracted:
        return []
    for name, save in refs.of_former_remotes(repo).items():
        tip = retracted.get(name.rpartition("/")[2])
        if tip and tip.supersedes(save) and not save.is_tombstone:
            git.move_ref(repo, name, None, save.commit)
    stale = {key: ref.local.commit for key, ref in session_refs.items() if ref.is_stale and ref.local}
    for key, commit in stale.items():
        git.move_ref(repo, refs.LOCAL + key, None, commit)
    return list(stale)


class FetchPlan(Plan[Fetched]):
    """Bringing every session from the chosen remote."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def _foresee(self) -> Fetched:
        remote = refs.require_remote(self._project.repo)
        known = _known_tips(self._project.repo)
        tips = remote.tips()
        updated = [key for key, commit in tips.items() if known.get(key) != commit]
        return Fetched(remote.name, updated, retracted=[], total=len(tips))

    @property
    def fingerprint(self) -> str:
        """Return a digest of the remote's name alone, since a save that arrives meanwhile is wanted too."""
        return plans.digest(self._project.repo.session_remote)

    def run(self, shown: str | None = None) -> Fetched:
        self._require_as_shown(shown)
        return _fetch(self._project)


def _fetch(project: Project) -> Fetched:
    repo = project.repo
    remote = refs.require_remote(repo)
    known = _known_tips(repo)
    with _keeping_retractions(repo):
        remote.fetch()
    retracted = set(_drop_stale(repo))
    after = {key: ref.remote for key, ref in refs.read_all(repo).items() if ref.remote}
    moved = [key for key, tip in after.items() if known.get(key) != tip.commit]
    retracted |= {key for key in moved if not after[key].export}
    if any(after[key].retraction for key in moved):
        project.store.caches.drop_texts()
    present = sum(tip.export is not None for tip in after.values())
    updated = [key for key in moved if after[key].export]
    return Fetched(
        remote=remote.name,
        updated=updated,
        retracted=sorted(retracted),
        total=present,
        notices=_retracted_since_loaded(project),
    )


def _retracted_since_loaded(project: Project) -> list[Reason]:
    """Tell, once, of each copy here that may hold what its author has since taken back."""
    catalog = Catalog(project)
    tips = {key: ref.to_read(project.repo) for key, ref in catalog.session_refs.items()}
    retractions = {key: tip.retraction for key, tip in tips.items() if tip and tip.retraction}
    if not retractions:
        return []
    notices = []
    for source, copies in catalog.loaded_ids.items():
        retraction = retractions.get(refs.key_for(source))
        for copy in copies:
            if retraction and project.home.marks(copy).known_retraction != retraction:
                project.home.mark(copy, known_retraction=retraction)
                notices.append(Reason("retracted-since-loaded", session=source, copy=copy))
    return notices


class FetchForkPlan(Plan[Fetched]):
    """Bringing the sessions of another repository, to read and to load. No push of ours sends them on."""

    def __init__(self, project: Project, fork: str) -> None:
        self._project = project
        self._fork = Remote(project.repo, fork)
        self._prefix = refs.fork_prefix(fork)

    def _kept(self) -> dict[str, str]:
        """Return by key the commits that we have from this fork."""
        kept = refs.targets(self._project.repo, self._prefix)
        return {ref.removeprefix(self._prefix): commit for ref, commit in kept.items()}

    def _wanted(self) -> dict[str, str]:
        """Return by key the fork's commits. A session that we have from elsewhere is not its to change."""
        catalog = Catalog(self._project)
        ours = {key for key, ref in catalog.session_refs.items() if not ref.fork}
        ours |= {refs.key_for(name) for name in catalog.host_logs} | catalog.files_by_key.keys()
        kept = self._kept()
        tips = self._fork.tips().items()
        return {key: commit for key, commit in tips if refs.is_key(key) and (key in kept or key not in ours)}

    def _described(self, wanted: dict[str, str]) -> Fetched:
        kept = self._kept()
        updated = [key for key, commit in wanted.items() if kept.get(key) != commit]
        return Fetched(self._fork.label, updated, retracted=[], total=len(wanted))

    def _foresee(self) -> Fetched:
        return self._described(self._wanted())

    @property
    def fingerprint(self) -> str:
        return self._prefix

    def run(self, shown: str | None = None) -> Fetched:
        self._require_as_shown(shown)
        repo = self._project.repo
        wanted = self._wanted()
        fetched = self._described(wanted)
        self._fork.fetch_refspecs([f"+{refs.LOCAL}{key}:{self._prefix}{key}" for key in fetched.updated])
        kept = self._kept()
        for key in kept.keys() - wanted.keys():
            git.move_ref(repo, self._prefix + key, None, kept[key])
        saves = refs.saves(repo, kept.values())
        retracted = [key for key in fetched.updated if kept[key] in saves and not saves[kept[key]].export]
        if any(save.retraction for save in saves.values()):
            self._project.store.caches.drop_texts()
        updated = [key for key in fetched.updated if key not in retracted]
        notices = _retracted_since_loaded(self._project)
        return replace(fetched, updated=updated, retracted=retracted, notices=notices)


def plan_fetch(project: Project, source: str | None) -> Plan[Fetched]:
    """Plan a fetch from a remote's name or a URL. Any but the chosen remote is a fork."""
    repo = project.repo
    chosen = repo.session_remote
    if source is None or source in (chosen, repo.maybe("remote", "get-url", "--", chosen)):
        return FetchPlan(project)
    return FetchForkPlan(project, source)


def fetch_if_possible(project: Project) -> list[Reason]:
    """Fetch for a command that can go on without. Returns what to say of it."""
    try:
        if refs.find_remote(project.repo):
            return _fetch(project).notices
    except DshGitError as error:
        return [Reason("not-fetched", why=error.reason)]
    return []


def catch_up(remote: Remote, keys: Sequence[str]) -> list[str]:
    """Learn where the remote has these sessions. Returns those that have been retracted there."""
    tips = remote.tips()
    known = _known_tips(remote.repo)
    with _keeping_retractions(remote.repo):
        remote.fetch([key for key in keys if key in tips and tips[key] != known.get(key)])
        for key in keys:
            if key in known and key not in tips:
                remote.remember(key, None)
    return _drop_stale(remote.repo)
