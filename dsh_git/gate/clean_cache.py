"""Remembering which blobs scanned clean, so that a hook need not scan what `save` has just written.

An entry stands for one blob under one name, the rules' code, the policy and the known values. `check`
never uses the cache, and neither does anything in CI.
"""

import os

from dsh_git import exports
from dsh_git.project import Project


class CleanCache:
    def __init__(self, project: Project) -> None:
        self.project = project

    def _facts(self, path: str, blob: str) -> str:
        """Return all that a clean result depends on."""
        _ = self.project.rules  # No earlier result counts under a policy that cannot be read.
        name = path.removeprefix(f"{exports.file_names.FOLDER}/")
        return f"{self.project.rules_stamp} {blob} {name}"

    def has(self, path: str, blob: str) -> bool:
        return not os.environ.get("CI") and self.project.store.caches.is_known_clean(self._facts(path, blob))

    def add(self, path: str, blob: str) -> None:
        self.project.store.caches.mark_clean(self._facts(path, blob))
