"""Talking to the one remote that holds sessions, through the user's own `git`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from dsh_git import git
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.refs import sessions

OWN_PUSH = "DSH_GIT_OWN_PUSH"  # Tells our pre-push hook that the saves have been made fit to leave.
_AT_ONCE = 200  # Refspecs on one command line.


@dataclass(frozen=True)
class Remote:
    repo: Repository
    name: str

    @property
    def label(self) -> str:
        """Return its name for messages, without the user and password that a URL may have."""
        return re.sub(r"(?<=://)[^/]*@", "", self.name)

    def _run(self, verb: str, options: Sequence[str], arguments: Sequence[str]) -> tuple[bool, str, str]:
        """Run a Git command on this remote. Returns whether it succeeded, its output and its complaint."""
        result = git.attempt(
            self.repo.root,
            verb,
            *options,
            "--",
            self.name,
            *arguments,
            env={OWN_PUSH: "1"},
            hooks=True,
            to_remote=True,
        )
        return result.returncode == 0, os.fsdecode(result.stdout), git.complaint(result)

    def _unreachable(self, complaint: str) -> DshGitError:
        if complaint:
            return DshGitError("remote-unreachable", remote=self.label, complaint=complaint)
        return DshGitError("remote-silent", remote=self.label)

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Ask the remote for the object of each of its refs under these prefixes."""
        succeeded, output, complaint = self._run("ls-remote", ["--refs"], [f"{one}*" for one in prefixes])
        if not succeeded:
            raise self._unreachable(complaint)
        rows = (row.split("\t") for row in output.splitlines())
        return {ref: commit for commit, ref in rows if ref.startswith(prefixes)}

    def refs_at_push_url(self, prefix: str) -> dict[str, str]:
        """Ask its push URL, which may be another repository's. Returns none if it has only one URL."""
        push_url = self.repo.text("remote", "get-url", "--push", "--", self.name)
        if push_url == self.repo.text("remote", "get-url", "--", self.name):
            return {}
        return Remote(self.repo, push_url).refs(prefix)

    def tips(self) -> dict[str, str]:
        """Return the commit of each session's ref there, by its key."""
        return {ref.removeprefix(sessions.LOCAL): commit for ref, commit in self.refs(sessions.LOCAL).items()}

    def fetch(self, keys: Sequence[str] = ("*",)) -> None:
        self.fetch_refspecs([sessions.fetch_refspec(self.name, key) for key in keys], "--prune")

    def fetch_refspecs(self, refspecs: Sequence[str], *options: str) -> None:
        """Fetch these refspecs and no others. One with no destination brings objects, and changes no ref."""
        options += ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        for start in range(0, len(refspecs), _AT_ONCE):
            succeeded, _, complaint = self._run("fetch", options, refspecs[start : start + _AT_ONCE])
            if not succeeded:
                raise self._unreachable(complaint)

    def push(self, updates: dict[str, str], leases: dict[str, str] | None = None) -> dict[str, str]:
        """Set each ref to a commit, or delete it for "". Returns why, for each that was refused."""
        options = ["--porcelain", "--no-follow-tags", "--no-recurse-submodules"]
        options += [f"--force-with-lease={ref}:{commit}" for ref, commit in (leases or {}).items()]
        refused = {}
        refs = list(updates)
        for start in range(0, len(refs), _AT_ONCE):
            batch = refs[start : start + _AT_ONCE]
            _, output, complaint = self._run("push", options, [f"{updates[ref]}:{ref}" for ref in batch])
            # The flags of the porcelain format are the same in every locale; its words are not.
            rows = [row.split("\t") for row in output.splitlines() if row.count("\t") == 2]
            outcomes = {spec.partition(":")[2]: (flag, summary) for flag, spec, summary in rows}
            for ref in batch:
                flag, summary = outcomes.get(ref, ("!", "the push failed"))
                if flag == "!":
                    refused[ref] = f"{summary}\n{complaint}".strip()
        return refused

    def remember(self, key: str, commit: str | None) -> None:
        """Record what the remote is known to have."""
        ref = sessions.tracking_prefix(self.name) + key
        known = sessions.targets(self.repo, ref).get(ref)
        if known != commit:
            git.move_ref(self.repo, ref, commit, known)


def find_remote(repo: Repository) -> Remote | None:
    name = repo.session_remote
    return Remote(repo, name) if name in repo.text("remote").splitlines() else None


def require_remote(repo: Repository) -> Remote:
    if remote := find_remote(repo):
        return remote
    raise DshGitError("remote-missing", remote=repo.session_remote)
