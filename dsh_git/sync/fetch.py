"""Bringing session refs from the one chosen remote."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_git import git, plans, refs
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.refs import Remote


@dataclass(frozen=True)
class Fetched:
    remote: str
    updated: list[str]
    retracted: list[str]
    total: int


def _known_tips(repo: Repository) -> dict[str, str]:
    return {key: ref.remote.commit for key, ref in refs.read_all(repo).items() if ref.remote}


def _drop_stale(repo: Repository) -> list[str]:
    """Drop our saves of sessions that have since been retracted, and return their keys."""
    stale = {key: ref.local.commit for key, ref in refs.read_all(repo).items() if ref.is_stale and ref.local}
    for key, commit in stale.items():
        git.move_ref(repo, refs.LOCAL + key, None, commit)
    return list(stale)


class FetchPlan(Plan[Fetched]):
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
        """A save that arrives meanwhile is wanted too."""
        return plans.digest(refs.chosen_remote(self._project.repo))

    def run(self, shown: str | None = None) -> Fetched:
        self._require_as_shown(shown)
        return _fetch(self._project)


def _fetch(project: Project) -> Fetched:
    repo = project.repo
    remote = refs.require_remote(repo)
    known = _known_tips(repo)
    remote.fetch()
    retracted = set(_drop_stale(repo))
    after = {key: ref.remote for key, ref in refs.read_all(repo).items() if ref.remote}
    moved = [key for key, tip in after.items() if known.get(key) != tip.commit]
    retracted |= {key for key in moved if not after[key].export}
    if any(after[key].retraction for key in moved):
        project.store.caches.drop_texts()
    present = sum(tip.export is not None for tip in after.values())
    return Fetched(remote.name, [key for key in moved if after[key].export], sorted(retracted), present)


def fetch_if_possible(project: Project) -> list[Reason]:
    """Fetch for a command that can go on without. Returns what to say of a failure."""
    try:
        if refs.find_remote(project.repo):
            _fetch(project)
    except DshGitError as error:
        return [Reason("not-fetched", why=error.reason)]
    return []


def catch_up(remote: Remote, keys: Sequence[str]) -> list[str]:
    """Learn where the remote has these sessions. Returns those that have been retracted there."""
    tips, known = remote.tips(), _known_tips(remote.repo)
    remote.fetch([key for key in keys if key in tips and tips[key] != known.get(key)])
    for key in keys:
        if key in known and key not in tips:
            remote.remember(key, None)
    return _drop_stale(remote.repo)
