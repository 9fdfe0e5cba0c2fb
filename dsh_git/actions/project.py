"""What every action starts from: a repository, its policy, and the host's store."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_git import config, limits
from dsh_git.config import Policy
from dsh_git.errors import DshGitError
from dsh_git.git import ignore, repository
from dsh_git.git.repository import Repository
from dsh_git.host import credentials
from dsh_git.host.store import Store, default_home

if TYPE_CHECKING:
    from dsh_git.redaction.redactor import Rules

_DOTENV = re.compile(r"\.env([._-].*|rc)?|.*\.env|\.dev\.vars", re.IGNORECASE)


class Project:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.home = default_home()
        self.store = Store(self.home)

    @classmethod
    def at(cls, directory: Path) -> "Project":
        return cls(repository.require(directory))

    @cached_property
    def policy(self) -> Policy:
        return config.read_policy(self.repo.root)

    @property
    def policy_or_default(self) -> Policy:
        """For undoing: an agent that breaks the policy file must not block its own rollback."""
        try:
            return self.policy
        except DshGitError:
            return Policy()

    @cached_property
    def rules(self) -> "Rules":
        return rules_for(self.repo, self.policy)

    @cached_property
    def worktrees(self) -> list[Path]:
        return self.repo.worktrees()

    @property
    def installation_path(self) -> Path:
        return self.repo.private_dir / "install.json"

    def is_installed(self) -> bool:
        return self.installation_path.exists()

    def worktree_holding(self, directory: str) -> Path | None:
        """Which of this repository's worktrees a directory is in. A nested repository is its own."""
        if not os.path.isabs(directory) or "\0" in directory:
            return None
        path = Path(os.path.realpath(directory))
        for candidate in (path, *path.parents):
            if candidate in self.worktrees:
                return candidate
            if os.path.lexists(candidate / ".git"):
                break
        return None


def _dotenv_texts(repo: Repository | None, home: Path) -> Iterator[str]:
    paths = {home / ".env"}
    for root in repo.worktrees() if repo and not repo.bare else ():
        if (root / ".git").exists():
            loose = (root / path for path in ignore.loose_ignored_files(root))
            paths |= {root / ".env", *(path for path in loose if _DOTENV.fullmatch(path.name))}
    for path in paths:
        if path.is_file() and path.stat().st_size < 16 * limits.MIB:
            data = path.read_bytes()
            yield data.decode(json.detect_encoding(data), errors="replace")


def rules_for(repo: Repository | None, policy: Policy) -> "Rules":
    """The policy, with the secrets that this machine holds. Those stay in memory."""
    from dsh_git.redaction import known
    from dsh_git.redaction.redactor import Rules

    home = default_home()
    variables = [*os.environ.items(), *credentials.variables(home)]
    for text in _dotenv_texts(repo, home):
        variables += known.dotenv_variables(text)
    return Rules(policy, frozenset(known.secret_values(variables)))
