"""What every feature starts from: a repository, its policy and private store, and the host."""

import importlib.util
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dsh_git import config, files, git, host, limits, platforms, redaction, refs
from dsh_git.config import POLICY_FILE, Policy, TrackingSettings
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.messages import Reason
from dsh_git.redaction import Rules
from dsh_git.store import Home, PrivateStore, records

_DEFAULT_BRANCHES = ("HEAD", "main", "master")
_DOTENV = re.compile(r"\.env([._-].*|rc)?|.*\.env|\.dev\.vars", re.IGNORECASE)


class Project:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.home = Home()
        self.store = PrivateStore(repo, self.home)
        self.host_logs = self.home.host_logs()

    @classmethod
    def at(cls, directory: Path) -> "Project":
        return cls(git.require(directory))

    def under(self, policy: Policy) -> "Project":
        """Return the same project under another policy."""
        project = Project(self.repo)
        project.policy = policy
        return project

    @cached_property
    def policy(self) -> Policy:
        """Return the worktree's policy, with the rules and the seal of the remote's default branch.

        That branch may be newer.
        """
        own = config.read_policy(self.repo.root)
        branch = self._default_branch()
        shared = policy_at(self.repo, branch)
        seal_for_different_people = own.seal and shared.seal and own.recipients != shared.recipients
        if branch and seal_for_different_people:
            # Whoever has been taken off the list since this branch began stays off it.
            former = policy_at(self.repo, self.repo.maybe("merge-base", "HEAD", branch)).recipients
            dropped = {person.key for person in former} - {person.key for person in shared.recipients}
            kept = tuple(person for person in own.recipients if person.key not in dropped)
            own = replace(own, recipients=kept)
        return own.with_rules_of(shared).with_seal_of(shared)

    def _default_branch(self) -> str | None:
        """Return the commit of the session remote's default branch, or another's if it has none here."""
        patterns = [f"refs/remotes/*/{name}" for name in _DEFAULT_BRANCHES]
        commits = refs.targets(self.repo, *patterns)
        chosen = self.repo.session_remote

        def rank(name: str) -> tuple[bool, int]:
            *_, remote, branch = name.split("/")
            return remote != chosen, _DEFAULT_BRANCHES.index(branch)

        return commits[min(commits, key=rank)] if commits else None

    @cached_property
    def rules(self) -> Rules:
        return rules_for(self.repo, self.policy)

    @cached_property
    def rules_for_names(self) -> Rules:
        """Return the rules for masking titles and the like, even if the policy cannot be read.

        An agent that breaks the policy file must not block its own rollback. A save, a push and a check
        go by `rules`, which raises then.
        """
        with suppress(DshGitError, OSError):
            return self.rules
        with suppress(DshGitError):
            return rules_for(self.repo, policy_at(self.repo, self.repo.commit_id("HEAD")))
        return rules_for(self.repo, Policy())

    @cached_property
    def code_stamp(self) -> str:
        """Return a text that changes with the code that reads and scans exports."""
        return files.name_for(repr(_code_stamp()))

    @cached_property
    def rules_stamp(self) -> str:
        """Return a text that changes whenever a scan could give another result."""
        policy = self.rules_for_names.policy
        known = sorted(self.rules_for_names.known)
        return self.store.fingerprint(repr((self.code_stamp, policy.rules, policy.allow, policy.seal, known)))

    def review_settings(self, *, after_call: bool = False) -> records.SettingsRecord:
        """Work out which settings are in force.

        It reads the policy file afresh, since the worker lives on while that changes.
        """
        requested = None
        with suppress(DshGitError, OSError):  # None tells the store that the file cannot be read.
            requested = config.read_policy(self.repo.root).requested
        return self.store.review_settings(requested, after_call=after_call)

    def settings_in_force(self) -> TrackingSettings:
        """Return the settings for tracking.

        This may take the private store's lock. Under that lock, use the workspace's `settings`.
        """
        return self.review_settings().in_force

    @cached_property
    def worktrees(self) -> list[Path]:
        return self.repo.worktrees()

    def every_worktree(self) -> list["Project"]:
        """Return this project, and then one for each other worktree that exists."""
        if not (self.repo.common_dir / "worktrees").is_dir():
            return [self]
        repos = (git.find(root) for root in self.worktrees[1:] if root.is_dir())
        return [self, *(Project(repo) for repo in repos if repo and not repo.bare)]

    def way_to(self, other: "Project") -> str:
        """Return what comes before another worktree's paths when they are named here, as `../hotfix/`."""
        if other.repo == self.repo:
            return ""
        return f"{platforms.relative(other.repo.root, self.repo.root)}/"

    def spelling_of(self, path: Path) -> str:
        """Return a path as plans print it: from this worktree's root, even if it is in another's."""
        holder = self.worktree_holding(os.path.abspath(path.parent))
        other = next((one for one in self.every_worktree()[1:] if one.repo.root == holder), self)
        return self.way_to(other) + other.repo.relative(path)

    def worktree_holding(self, directory: str) -> Path | None:
        """Return which of this repository's worktrees a directory is in. A nested repository is its own."""
        if not os.path.isabs(directory) or "\0" in directory:
            return None
        path = Path(os.path.realpath(directory))
        for candidate in (path, *path.parents):
            if candidate in self.worktrees:
                return candidate
            if os.path.lexists(candidate / ".git"):
                break
        return None

    def owns(self, log: host.StoredLog) -> bool:
        """Tell whether a log is of a session that started in this repository."""
        if log.header:
            return self.worktree_holding(log.cwd) is not None
        return any(map(log.is_filed_under, self.worktrees))  # Its folder's name is all that is left to go by.


def policy_at(repo: Repository, commit: str | None) -> Policy:
    """Return the policy in a commit, or the default one if there is none."""
    if not commit:
        return Policy()
    name = f"{commit}:{POLICY_FILE}"
    data = repo.read_objects([name]).get(name)
    if not data:
        return Policy()
    return config.parse_policy(data, Reason("file-in-commit", file=POLICY_FILE, commit=commit[:12]))


def rules_for(repo: Repository | None, policy: Policy) -> Rules:
    """Return a policy's rules, with the secrets that this machine holds. Those stay in memory."""
    home = host.default_home()
    checkout = repo if repo and not repo.bare else None
    variables = [*os.environ.items(), *host.credentials.variables(home)]
    for text in _dotenv_texts(checkout, home):
        variables += redaction.known.dotenv_variables(text)
    known = frozenset(redaction.known.secret_values(variables))
    ordinary = _own_names(checkout, known) if checkout else frozenset()
    return Rules(policy, known, ordinary=ordinary)


def _own_names(repo: Repository, values: frozenset[str]) -> frozenset[str]:
    """Return the repository's name, and those of these values that name one of its files or folders."""
    weak = {value.lower() for value in values if not redaction.strength.is_strong(value)}
    paths = "/".join(repo.tracked_paths()).lower() if weak else ""
    return frozenset({repo.root.name.lower(), *weak.intersection(re.split("[/.]", paths))})


def _dotenv_files(repo: Repository) -> Iterator[Path]:
    """Yield each worktree's `.env`, which may not exist, and its ignored files that are named like one."""
    for root in repo.worktrees():
        if (root / ".git").exists():
            yield root / ".env"
            loose = (root / path for path in git.ignore.loose_ignored_files(root))
            yield from (path for path in loose if _DOTENV.fullmatch(path.name))


def _dotenv_texts(checkout: Repository | None, home: Path) -> Iterator[str]:
    paths = {home / ".env"}
    if checkout:
        paths.update(_dotenv_files(checkout))
    for path in paths:
        if path.is_file() and path.stat().st_size < 16 * limits.MIB:
            data = path.read_bytes()
            yield data.decode(json.detect_encoding(data), errors="replace")


def _code_stamp() -> list[tuple[int, int]]:
    """Return the size and time of each source file that takes part in a scan."""
    package = Path(__file__).parent
    sources = []
    for part in ("redaction", "exports", "host"):
        sources += sorted(package.glob(f"{part}/*.py"))
    scanner = importlib.util.find_spec("kingfisher_sdk")
    if scanner and scanner.origin:
        sources.append(Path(scanner.origin))
    return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, sources)]
