"""Remembering which blobs scanned clean, so that a hook need not scan what `save` has just written.

An entry stands for one blob under one name, the rules' code, the policy and the known values. `check`
never uses the cache, and neither does anything in CI.
"""

import importlib.util
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dsh_git import files, fingerprints
from dsh_git.actions.project import Project


def _code_stamp() -> str:
    scanner = importlib.util.find_spec("kingfisher_sdk")
    package = Path(__file__).parent.parent
    sources = [
        path for part in ("redaction", "exports", "host") for path in sorted(package.glob(f"{part}/*.py"))
    ]
    sources += [Path(scanner.origin)] if scanner and scanner.origin else []
    return repr([(status.st_size, status.st_mtime_ns) for status in map(os.stat, sources)])


def rules_stamp(project: Project) -> str:
    """Changes whenever a scan could give another result."""
    policy = project.policy
    rules = (_code_stamp(), policy.rules, policy.allow, policy.seal, sorted(project.rules.known))
    return fingerprints.keyed(project.repo.private_dir)(repr(rules))


class CleanCache:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _stamp(self) -> str:
        return rules_stamp(self._project)

    def _path(self, name: str, blob: str) -> Path:
        return self._project.repo.private_dir / "clean" / files.name_for(f"{self._stamp} {blob} {name}")

    def has(self, name: str, blob: str) -> bool:
        return not os.environ.get("CI") and self._path(name, blob).exists()

    def add(self, name: str, blob: str) -> None:
        with suppress(OSError):
            files.make_directory((path := self._path(name, blob)).parent)
            path.touch(0o600)
