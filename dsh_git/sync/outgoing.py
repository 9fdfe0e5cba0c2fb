"""A `git push` that is about to happen, as far as a hook or a forecast can tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dsh_git import refs
from dsh_git.gate import RefUpdate
from dsh_git.git import Repository
from dsh_git.system import processes

_NOT_CODE = (refs.NAMESPACE, "refs/notes/", "refs/remotes/", "refs/stash")


@dataclass(frozen=True)
class OutgoingPush:
    """A push of some refs. `remote` is a name or a URL, as Git gives it to the hook."""

    repo: Repository
    remote: str
    updates: Sequence[RefUpdate]
    is_dry_run: bool = False

    @classmethod
    def of_this_branch(cls, repo: Repository) -> "OutgoingPush":
        head = repo.commit_id("HEAD")
        branch = repo.maybe("symbolic-ref", "--quiet", "HEAD") or "HEAD"
        return cls(repo, repo.session_remote, [RefUpdate(branch, None, head)])

    @cached_property
    def goes_to_session_remote(self) -> bool:
        chosen = self.repo.session_remote
        return self.remote in (chosen, self.repo.maybe("remote", "get-url", "--push", "--", chosen))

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
    def _known_tips(self) -> dict[str, str]:
        """Return the remote's branches as last seen, by their names there."""
        name = self.repo.session_remote if self.goes_to_session_remote else self.remote
        prefix = f"refs/remotes/{name}/"
        tracked = refs.targets(self.repo, prefix)
        tracked.pop(f"{prefix}HEAD", None)
        return {f"refs/heads/{ref.removeprefix(prefix)}": commit for ref, commit in tracked.items()}

    @cached_property
    def commits(self) -> list[str]:
        """Return the pushed commits that the remote does not have yet."""
        if not self.new_tips:
            return []
        replaced = [update.old for update in self.updates if update.old and self.repo.commit_id(update.old)]
        rows = [*self.new_tips, *(f"^{tip}" for tip in (*replaced, *self._known_tips.values()))]
        return self.repo.git("rev-list", "--stdin", stdin="\n".join(rows).encode()).decode().split()

    @property
    def tips_afterwards(self) -> list[str]:
        """Return the commits at which the remote's branches will then stand."""
        replaced = {update.ref for update in self.updates}
        return [*self.new_tips, *(tip for ref, tip in self._known_tips.items() if ref not in replaced)]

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
