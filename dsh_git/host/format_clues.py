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

_HOME_PATH_CALL = re.compile(r"""\s*dshHomePath\(((?:\s*(?:'[^']*'|"[^"]*")\s*,?)+)\)\s*""")
_QUOTED_TEXT = re.compile(r"""['"]([^'"]*)['"]""")


class HostReport(msgspec.Struct):
    """What our plugin saw when a host last started: where that would put a new session's log."""

    root: str
    log_name: str
    time: float


class Clue(NamedTuple):
    """A sign that the host wrote this format at this time."""

    time: float
    format: int


def _root_setting(patch: Path) -> tuple[str, str]:
    return patch_file.setting(patch, "session-persistence-jsonl", "root")


def _configured_root(patch: Path, home: Path) -> Path | None:
    """Return the root that a patch file sets, if that is an absolute path or a plain `dshHomePath(...)`."""
    tag, value = _root_setting(patch)
    if not tag.endswith(":js"):
        return Path(value) if os.path.isabs(value) else None
    call = _HOME_PATH_CALL.fullmatch(value)
    if not call:
        return None
    return home.joinpath(*_QUOTED_TEXT.findall(call[1]))


def sessions_root(home: Path, report: HostReport | None) -> Path:
    """Return the folder in which the host keeps its sessions.

    The home's own patch file holds for every profile. Otherwise the host that started last knows best.
    """
    home_patch = patch_file.path_in(home)
    if root := _configured_root(home_patch, home):
        return root
    profile_patches = sorted(
        home.glob("profiles/*/cordis.patch.yml"), key=lambda path: path.parent.name != "web"
    )
    patches = [home_patch, *profile_patches]
    last_change = max((path.stat().st_mtime for path in patches if path.exists()), default=0)
    if report and report.time >= last_change:
        return Path(report.root)
    for patch in profile_patches:
        if root := _configured_root(patch, home):
            return root
    # A root that is set all the same is an expression that only the host can evaluate.
    if report and any(map(_sets_root, patches)):
        return Path(report.root)
    return home / "sessions"


def _sets_root(patch: Path) -> bool:
    _, value = _root_setting(patch)
    return bool(value)


def format_by_release(home: Path) -> Iterator[Clue]:
    """Yield what the files in a home tell of its host's format.

    A host before 0.2 lists its packages beside its profiles when it starts, and a later one does not.
    """
    packages = home / "profiles" / "node_modules"
    manifest = packages / "@deepseek-ai" / "dsh-session" / "package.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        release = _numbers(json.loads(manifest.read_bytes())["version"])
        known = [version for version, first in formats.FIRST_RELEASE.items() if _numbers(first) <= release]
        yield Clue(time=manifest.stat().st_mtime, format=max(known))
    if not packages.exists() and any(home.glob("profiles/*/cordis.yml")):
        yield Clue(time=0, format=formats.FORMATS[-1])


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
