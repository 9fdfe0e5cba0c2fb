"""Session refs, and what each of their commits holds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from dsh_git import files
from dsh_git.git import ObjectWriter, Repository, TreeEntry, history, identity, move_ref

NAMESPACE = "refs/dsh/"
LOCAL = "refs/dsh/sessions/"
FORKS = "refs/dsh/forks/"
_TRACKING = "refs/dsh/remotes/"
_KEPT_RETRACTIONS = "refs/dsh/retractions/sessions/"
JOURNAL = "journal.json"
RETRACTION = "retraction"


def key_for(session_id: str) -> str:
    """Return the last part of a session's ref. It is the id itself, unless Git would refuse that."""
    is_plain = re.fullmatch(r"[A-Za-z0-9][\w-]{0,150}", session_id, re.ASCII)
    return session_id if is_plain else f"_{files.name_for(session_id)}"


def is_key(text: str) -> bool:
    return key_for(text) == text or bool(re.fullmatch(r"_[0-9a-f]{24}", text))


def tracking_prefix(remote: str) -> str:
    return f"{_TRACKING}{remote}/sessions/"


def fork_prefix(fork: str) -> str:
    """Return where a fork's sessions are kept. It may be named by a URL, which may hold a password."""
    return f"{FORKS}{files.name_for(fork)}/sessions/"


def fetch_refspec(remote: str, key: str = "*") -> str:
    """Return a refspec into tracking refs: fetching onto the same name would destroy an unpushed save."""
    return f"+{LOCAL}{key}:{tracking_prefix(remote)}{key}"


@dataclass(frozen=True)
class Save:
    """One commit of a session ref."""

    commit: str
    entries: tuple[TreeEntry, ...]

    def _blob(self, name: str) -> str | None:
        return next((entry.blob for entry in self.entries if entry.path == name), None)

    @property
    def export(self) -> TreeEntry | None:
        return next((entry for entry in self.entries if entry.path not in (JOURNAL, RETRACTION)), None)

    @property
    def journal(self) -> str | None:
        return self._blob(JOURNAL)

    @property
    def retraction(self) -> str | None:
        """Return the mark that every commit since the last retraction carries, and no earlier one."""
        return self._blob(RETRACTION)

    @property
    def is_tombstone(self) -> bool:
        return bool(self.retraction and not self.export)

    def files(self) -> dict[str, str]:
        return {entry.path: entry.blob for entry in self.entries}

    def supersedes(self, other: "Save") -> bool:
        """Tell whether `other` belongs to a history that has since been retracted."""
        return self.retraction not in (None, other.retraction)


def _commit_of(save: Save | None) -> str | None:
    return save.commit if save else None


def saves(repo: Repository, commits: Iterable[str]) -> dict[str, Save]:
    """Read these commits as saves. One that is missing is left out."""
    trees = repo.read_objects(f"{commit}^{{commit}}^{{tree}}" for commit in commits)
    by_commit = {name.partition("^")[0]: tree for name, tree in trees.items()}
    return {commit: Save(commit, tuple(repo.entries_of(tree))) for commit, tree in by_commit.items()}


def targets(repo: Repository, *prefixes: str) -> dict[str, str]:
    """Return the object that each ref under these prefixes points to."""
    rows = repo.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).split("\n")
    return dict(row.split(" ") for row in rows if row)


@dataclass(frozen=True)
class SessionRef:
    """One session as this clone has it: our own saves, and the remote's when we last looked.

    It `is_ahead` if the remote's history lacks our last save. A `known_retraction` is one that any remote has
    shown us. A `fork`'s save counts only where we have none of these, so that nobody can replace the team's
    sessions from outside.
    """

    key: str
    local: Save | None = None
    remote: Save | None = None
    is_ahead: bool | None = None
    fork: Save | None = None
    known_retraction: Save | None = None

    @property
    def name(self) -> str:
        return LOCAL + self.key

    @property
    def is_stale(self) -> bool:
        """Tell whether our save is from before a retraction that the remote has."""
        return bool(self.local and self.remote and self.remote.supersedes(self.local))

    def is_waiting(self, repo: Repository) -> bool:
        """Tell whether there are saves that the remote lacks."""
        if not self.local or self.is_stale or self.local == self.remote:
            return False
        if self.is_ahead is not None:
            return self.is_ahead
        return not self.remote or not repo.is_ancestor(self.local.commit, self.remote.commit)

    def newest(self, repo: Repository) -> Save | None:
        return self.local if self.is_waiting(repo) or not self.remote else self.remote

    def to_read(self, repo: Repository) -> Save | None:
        """Return the save to show or load. No save or push of ours goes by a fork's."""
        return self.newest(repo) or self.fork

    def lost_retraction(self, repo: Repository) -> Save | None:
        """Return a retraction that the newest save lacks, as after a change of remote. It still holds."""
        newest = self.newest(repo)
        return None if newest and newest.retraction else self.known_retraction

    def in_force(self, repo: Repository) -> Save | None:
        """Return the save that tells whether the session was retracted."""
        return self.lost_retraction(repo) or self.newest(repo)

    def is_retracted(self, repo: Repository) -> bool:
        tip = self.in_force(repo)
        return bool(tip and tip.is_tombstone)

    def has_diverged(self, repo: Repository) -> bool:
        """Tell whether we and the remote each have a save that the other lacks."""
        if not (self.local and self.remote and self.is_waiting(repo)):
            return False
        return not repo.is_ancestor(self.remote.commit, self.local.commit)

    def next_commit(self, repo: Repository, writer: ObjectWriter, tree: dict[str, str], message: str) -> str:
        """Return the commit that makes this tree the one save after the remote's. No ref moves."""
        tree = self._with_retraction(repo, tree)
        if self.remote and self.remote.files() == tree:
            return self.remote.commit
        if self.local and self.local.files() == tree and self._is_as_made_now(repo, message):
            return self.local.commit
        return writer.commit(_commit_of(self.remote), tree, message)

    def move_to(self, repo: Repository, commit: str) -> None:
        """Replace any unpushed save, which may show what this one hides."""
        if commit != _commit_of(self.local):
            move_ref(repo, self.name, commit, _commit_of(self.local))

    def commit(self, repo: Repository, writer: ObjectWriter, tree: dict[str, str], message: str) -> bool:
        """Save this tree. Returns whether it differs from the last save."""
        newest = self.newest(repo)
        self.move_to(repo, self.next_commit(repo, writer, tree, message))
        return not newest or newest.files() != self._with_retraction(repo, tree)

    def _with_retraction(self, repo: Repository, tree: dict[str, str]) -> dict[str, str]:
        newest = self.newest(repo)
        return {**tree, RETRACTION: newest.retraction} if newest and newest.retraction else tree

    def _is_as_made_now(self, repo: Repository, message: str) -> bool:
        """Tell whether our save has the parent, author and message that a new one would get.

        A server that refused our save for its subject or its author must get a new one.
        """
        assert self.local is not None
        text = repo.read_objects([self.local.commit])[self.local.commit].decode(errors="replace")
        parents = re.findall(r"(?m)^parent (\w+)$", text)
        wanted_parents = [self.remote.commit] if self.remote else []
        return parents == wanted_parents and f"<{identity(repo).email}>" in text and text.endswith(message)


def read_all(repo: Repository) -> dict[str, SessionRef]:
    """Return every session that this clone has a ref of, by its key."""
    refs = targets(repo, NAMESPACE)
    if not refs:
        return {}
    by_commit = saves(repo, refs.values())

    def saves_under(prefix: str) -> dict[str, Save | None]:
        return {
            ref.removeprefix(prefix): by_commit.get(commit)
            for ref, commit in refs.items()
            if ref.startswith(prefix)
        }

    local = saves_under(LOCAL)
    remote = saves_under(tracking_prefix(repo.session_remote))
    retractions = _known_retractions({ref: by_commit.get(commit) for ref, commit in refs.items()})
    pairs = {key: (local.get(key), remote.get(key)) for key in sorted({*local, *remote, *retractions})}
    differing = [(ours, theirs) for ours, theirs in pairs.values() if ours and theirs and ours != theirs]
    unpushed = _unpushed(repo, differing)
    found = {}
    for name, save in saves_under(FORKS).items():
        key = name.rpartition("/")[2]
        found[key] = SessionRef(key, fork=save)
    for key, (ours, theirs) in pairs.items():
        is_ahead = ours is not None and (not theirs or ours.commit in unpushed)
        found[key] = SessionRef(
            key, local=ours, remote=theirs, is_ahead=is_ahead, known_retraction=retractions.get(key)
        )
    return found


def _known_retractions(saves_by_ref: Mapping[str, Save | None]) -> dict[str, Save]:
    """Return by key a retraction that is kept, or that a tracking ref has. Of several, a tombstone counts."""
    found: dict[str, Save] = {}
    for ref, save in saves_by_ref.items():
        key = ref.rpartition("/")[2]
        if not (save and save.retraction and ref.startswith((_TRACKING, _KEPT_RETRACTIONS))):
            continue
        if save.is_tombstone or key not in found:
            found[key] = save
    return found


def _unpushed(repo: Repository, pairs: list[tuple[Save, Save]]) -> set[str]:
    """Return the commits of our saves that the remote's lack.

    One walk serves all, since no two sessions share a commit.
    """
    local = [ours.commit for ours, _ in pairs]
    remote = [theirs.commit for _, theirs in pairs]
    return set(history.commits_beyond(repo, local, remote))


def read(repo: Repository, key: str) -> SessionRef:
    local_name = LOCAL + key
    tracking_name = tracking_prefix(repo.session_remote) + key
    others = (tracking_prefix("**") + key, _KEPT_RETRACTIONS + key, f"{FORKS}*/sessions/{key}")
    present = targets(repo, local_name, *others)
    found = saves(repo, present.values())
    by_name = {name: found[commit] for name, commit in present.items() if commit in found}
    local = by_name.get(local_name)
    remote = by_name.get(tracking_name)
    retraction = _known_retractions(by_name).get(key)
    of_forks = [save for name, save in by_name.items() if name.startswith(FORKS)]
    fork = of_forks[-1] if of_forks and not (local or remote or retraction) else None
    return SessionRef(key, local=local, remote=remote, fork=fork, known_retraction=retraction)


def keep_retractions(repo: Repository) -> None:
    """Copy each retraction of the chosen remote to a ref of its own, which only another one replaces."""
    prefix = tracking_prefix(repo.session_remote)
    known = targets(repo, prefix, _KEPT_RETRACTIONS)
    tracked = {ref.removeprefix(prefix): commit for ref, commit in known.items() if ref.startswith(prefix)}
    found = saves(repo, tracked.values())
    for key, commit in tracked.items():
        kept = known.get(_KEPT_RETRACTIONS + key)
        if commit != kept and commit in found and found[commit].retraction:
            move_ref(repo, _KEPT_RETRACTIONS + key, commit, kept)


def of_former_remotes(repo: Repository) -> dict[str, Save]:
    """Return by name the tracking refs of any remote but the chosen one. Git renames and removes none."""
    chosen = tracking_prefix(repo.session_remote)
    every = targets(repo, _TRACKING)
    former = {ref: commit for ref, commit in every.items() if not ref.startswith(chosen)}
    found = saves(repo, former.values())
    return {ref: found[commit] for ref, commit in former.items() if commit in found}
