"""Talking to the one remote that holds sessions, through the user's own `git`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from dsh_git.errors import DshGitError
from dsh_git.git import command, writing
from dsh_git.git.repository import Repository
from dsh_git.refs import sessions

_AT_ONCE = 200  # Refspecs on one command line.


@dataclass(frozen=True)
class Remote:
    repo: Repository
    name: str

    def _run(self, verb: str, options: Sequence[str], arguments: Sequence[str]) -> tuple[bool, str, str]:
        result = command.attempt(
            self.repo.root,
            verb,
            *options,
            "--",
            self.name,
            *arguments,
            hooks=True,
            show_progress=sys.stderr.isatty(),
        )
        return result.returncode == 0, os.fsdecode(result.stdout), command.complaint(result)

    def _unreachable(self, complaint: str) -> DshGitError:
        return DshGitError(f"could not reach the remote {self.name}: {complaint}".removesuffix(": "))

    def refs(self) -> dict[str, str]:
        succeeded, output, complaint = self._run("ls-remote", ["--refs"], [f"{sessions.NAMESPACE}*"])
        if not succeeded:
            raise self._unreachable(complaint)
        rows = (row.split("\t") for row in output.splitlines())
        return {ref: commit for commit, ref in rows if ref.startswith(sessions.NAMESPACE)}

    def fetch(self, keys: Sequence[str] = ("*",)) -> None:
        options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="]
        for start in range(0, len(keys), _AT_ONCE):
            refspecs = [sessions.fetch_refspec(self.name, key) for key in keys[start : start + _AT_ONCE]]
            succeeded, _, complaint = self._run("fetch", options, refspecs)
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
        if (known := sessions.targets(self.repo, ref).get(ref)) != commit:
            writing.move_ref(self.repo, ref, commit, known)


def find(repo: Repository) -> Remote | None:
    name = sessions.chosen_remote(repo)
    return Remote(repo, name) if name in repo.text("remote").splitlines() else None


def require(repo: Repository) -> Remote:
    if remote := find(repo):
        return remote
    raise DshGitError(
        f"sessions go to the remote `{sessions.chosen_remote(repo)}`, "
        "which does not exist; no other is tried",
        hint="add it, or choose one with `git config dsh.remote NAME`",
    )
