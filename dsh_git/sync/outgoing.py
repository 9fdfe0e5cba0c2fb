"""A `git push` that is about to happen, as far as a hook or a forecast can tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dsh_git import refs
from dsh_git.gate import PushTarget, RefUpdate
from dsh_git.git import Repository
from dsh_git.system import processes

_NOT_CODE = (refs.NAMESPACE, "refs/notes/", "refs/remotes/", "refs/stash")


@dataclass(frozen=True)
class OutgoingPush:
    """A push of some refs to one remote."""

    repo: Repository
    target: PushTarget
    updates: Sequence[RefUpdate]
    is_dry_run: bool = False

    @classmethod
    def of_this_branch(cls, repo: Repository) -> "OutgoingPush":
        head = repo.commit_id("HEAD")
        branch = repo.maybe("symbolic-ref", "--quiet", "HEAD") or "HEAD"
        target = PushTarget(repo, repo.session_remote, url=None)
        return cls(repo, target, [RefUpdate(branch, None, head)])

    @property
    def goes_to_session_remote(self) -> bool:
        return self.target.name == self.repo.session_remote

    @property
    def has_session_refs(self) -> bool:
        return any(update.ref.startswith(refs.NAMESPACE) for update in self.updates)

    @cached_property
    def new_tips(self) -> list[str]:
        """Return the commits of code that the push sets a ref to."""
        sent = [update.new for update in self.updates if update.new and not update.ref.startswith(_NOT_CODE)]
        commits = self.repo.read_objects(f"{tip}^{{commit}}" for tip in sent)  # A tag may name anything.
        return [tip for tip in sent if f"{tip}^{{commit}}" in commits]

    @cached_property
    def commits(self) -> list[str]:
        """Return the pushed commits that the remote does not have yet."""
        if not self.new_tips:
            return []
        replaced = [update.old for update in self.updates if update.old]
        return self.target.commits_lacking(self.new_tips, replaced)

    @property
    def tips_afterwards(self) -> list[str]:
        """Return the commits at which the remote's branches will then stand."""
        replaced = {update.ref for update in self.updates}
        return [*self.new_tips, *self.target.tips_of_other_branches(replaced)]

    def as_git_will_send_it(self) -> "OutgoingPush | None":
        """Return the part that will really be sent, or None if that cannot be told.

        Git also runs the hook for a dry run, and before it rejects an update over commits that we lack.
        """
        words = next((words for words in processes.ancestors_command_lines() if "push" in words), None)
        if words is None:
            return None
        arguments = words[words.index("push") :]
        if any(re.fullmatch(r"--dr[a-z-]*|-[a-zA-Z]*n[a-zA-Z]*", word) for word in arguments):
            return replace(self, updates=[], is_dry_run=True)
        if any(re.fullmatch(r"--force|-[a-zA-Z]*f[a-zA-Z]*|\+.+", word) for word in arguments):
            return self
        accepted = [update for update in self.updates if not update.old or self.repo.commit_id(update.old)]
        fails_whole = "--atomic" in arguments and len(accepted) < len(self.updates)
        return replace(self, updates=[] if fails_whole else accepted)
