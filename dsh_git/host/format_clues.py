"""Which log format the host writes, and where: from its plugin, its configuration and its logs."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_git.host import formats, patch_file


class HostReport(msgspec.Struct):
    """What our plugin saw when a host last started: where that would put a new session's log."""

    root: str
    log_name: str
    time: float


class Clue(NamedTuple):
    """The host wrote this format at this time."""

    time: float
    format: int


def _configured_root(patch: Path, home: Path) -> Path | None:
    tag, value = patch_file.setting(patch, "session-persistence-jsonl", "root")
    if not tag.endswith(":js"):
        return Path(value) if os.path.isabs(value) else None
    below_home = re.fullmatch(r"""\s*dshHomePath\(((?:\s*(?:'[^']*'|"[^"]*")\s*,?)+)\)\s*""", value)
    return home.joinpath(*re.findall(r"""['"]([^'"]*)['"]""", below_home[1])) if below_home else None


def sessions_root(home: Path, report: HostReport | None) -> Path:
    """The home's own patch file holds for every profile. Otherwise the host that started last knows best."""
    if root := _configured_root(patch_file.path_in(home), home):
        return root
    patches = sorted(home.glob("profiles/*/cordis.patch.yml"), key=lambda path: path.parent.name != "web")
    changed = max(
        (path.stat().st_mtime for path in (patch_file.path_in(home), *patches) if path.exists()), default=0
    )
    if report and report.time >= changed:
        return Path(report.root)
    configured = (_configured_root(patch, home) for patch in patches)
    return next(
        filter(None, configured),
        Path(report.root) if report and _is_computed(home, patches) else home / "sessions",
    )


def _is_computed(home: Path, patches: list[Path]) -> bool:
    """Whether a patch file sets the root by an expression that only the host can evaluate."""
    return any(
        patch_file.setting(patch, "session-persistence-jsonl", "root")[1]
        for patch in (patch_file.path_in(home), *patches)
    )


def format_by_release(home: Path) -> Iterator[Clue]:
    """A host before 0.2 lists its packages beside its profiles when it starts, and a later one does not."""
    manifest = home / "profiles" / "node_modules" / "@deepseek-ai" / "dsh-session" / "package.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        release = _numbers(json.loads(manifest.read_bytes())["version"])
        known = [version for version, first in formats.FIRST_RELEASE.items() if _numbers(first) <= release]
        yield Clue(manifest.stat().st_mtime, max(known))
    if not (home / "profiles" / "node_modules").exists() and any(home.glob("profiles/*/cordis.yml")):
        yield Clue(0, formats.FORMATS[-1])


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
