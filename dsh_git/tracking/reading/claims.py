"""What a command has been read to write, and whether that covers a change."""

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args

from dsh_git import files
from dsh_git.shell import Word
from dsh_git.store.records import Claim, Claims, Effect, Reach, Role

ANY: tuple[Effect, ...] = get_args(Effect)
WRITTEN: tuple[Effect, ...] = ("created", "modified")


class Reading:
    """`claims` is stored while the call runs. The rest may hold a secret, and stays in memory.

    `mentions` is text in which an unknown program may have been given a path. `sources` are the files that
    the command copies from. `output_names_writes` says whether a path in its output is one that it wrote.
    """

    def __init__(self, command: str, root: Path) -> None:
        self.claims = Claims(reach="nothing")
        self.mentions: list[str] = []
        self.sources: list[Path] = []
        self.output_names_writes, self.delegates, self.echoes_commands = True, False, False
        self.root, self.depth, self._source = root, 0, command

    def reach(self, reach: Reach) -> None:
        self.claims.reach = max(self.claims.reach, reach, key=get_args(Reach).index)

    def claim(
        self,
        path: Word,
        effects: Sequence[Effect],
        role: Role = "names",
        *,
        is_tree: bool = False,
        endings: str = "",
    ) -> None:
        if not path.is_known:
            self.unknown()
            return
        # A write may replace a symlink or go through it, and the directories above may be links too.
        plain = os.path.normpath(path.pattern)
        is_literal = path.pattern == glob.escape(path.text)
        parent, name = os.path.split(os.path.normpath(path.text))
        real = (
            (os.path.join(os.path.realpath(parent), name), os.path.realpath(path.text)) if is_literal else ()
        )
        for pattern in dict.fromkeys((plain, *map(glob.escape, real))):
            inside = Path(pattern).is_relative_to(root := glob.escape(str(self.root)))
            if inside or (is_tree and Path(root).is_relative_to(pattern)):
                relative = Path(pattern).relative_to(root).as_posix() if inside else "."
                self.claims.writes.append(Claim(relative, role, [*effects], is_tree, endings.split()))

    def unknown(self) -> None:
        self.reach("anything")
        if self._source not in self.mentions:
            self.mentions.append(self._source)

    def copies_from(self, source: Word) -> None:
        if source.is_known:
            self.sources += map(Path, glob.glob(os.path.normpath(source.pattern), include_hidden=True)[:100])

    def check(self) -> None:
        self.reach("artifacts")
        self.output_names_writes = False


def covers(claim: Claim, path: str, effect: Effect) -> bool:
    return effect in claim.effects and matches(claim, path)


def matches(claim: Claim, path: str) -> bool:
    if claim.endings and not path.endswith(tuple(claim.endings)):
        return False
    if claim.pattern == ".":
        return claim.is_tree
    if not glob.has_magic(claim.pattern):
        return path == claim.pattern or (claim.is_tree and path.startswith(f"{claim.pattern}/"))
    places = (*files.parents(path), path) if claim.is_tree else (path,)
    return any(_matches(claim.pattern, place) for place in places)


def _matches(pattern: str, path: str) -> bool:
    if "**" in pattern:
        return any(fnmatchcase(path, pattern.replace("**/", middle)) for middle in ("", "*/"))
    return pattern.count("/") == path.count("/") and fnmatchcase(path, pattern)
