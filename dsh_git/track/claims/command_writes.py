"""What a command has been read to write, and whether that covers a change."""

import glob
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import get_args

from dsh_git.shell import Command, Word
from dsh_git.store.records import Claim, Claims, Effect, Reach, Role
from dsh_git.track import path_patterns

ANY: tuple[Effect, ...] = get_args(Effect)
WRITTEN: tuple[Effect, ...] = ("created", "modified")
_MOST_MATCHES = 100


class CommandWrites:
    """What one command will write, as far as it has been read.

    `claims` is stored while the call runs. The rest may hold a secret, and stays in memory.
    `mentions` is text in which an unknown program may have been given a path. `sources` are the files that
    the command copies from. `output_names_writes` says whether a path in its output is one that it wrote.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.claims = Claims(reach="nothing")
        self.mentions: list[str] = []
        self.sources: list[Path] = []
        self.output_names_writes = True
        self.delegates = False
        self.echoes_commands = False
        # Where the reader is.
        self.depth = 0
        self.command: Command | None = None
        self.is_in_test_script = False

    @property
    def everywhere(self) -> Word:
        """Return the worktree's root as a word, for a claim on all of it."""
        return Word.literal(str(self.root))

    def reach(self, reach: Reach) -> None:
        """Widen what the command may write beyond its claims to at least this."""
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
        """Note that the command writes a path, as far as that lies in the worktree."""
        if not path.is_known:
            self.unknown()
            return
        root = glob.escape(str(self.root))
        for pattern in _patterns_for(path):
            if Path(pattern).is_relative_to(root):
                relative = Path(pattern).relative_to(root).as_posix()
            elif is_tree and Path(root).is_relative_to(pattern):
                relative = "."
            else:
                continue
            self.claims.writes.append(
                Claim(
                    pattern=relative, role=role, effects=[*effects], is_tree=is_tree, endings=endings.split()
                )
            )

    def unknown(self) -> None:
        """Take the present program for one that may write anything."""
        if self.is_in_test_script:  # Whatever runs it, it is a test.
            self.check()
            return
        self.reach("anything")
        self.mention()

    def mention(self) -> None:
        """Note the paths that the present program is given. Those of the others prove nothing of it."""
        if self.command:
            self.mentions.append(" ".join([self.command.source, *self.command.texts, self.command.typed]))

    def copies_from(self, source: Word) -> None:
        if source.is_known:
            self.sources += map(Path, existing(os.path.normpath(source.pattern)))

    def check(self) -> None:
        """Take the present program for a test run, a build or a server."""
        self.reach("artifacts")
        self.claims.checks = True
        self.output_names_writes = False


def _patterns_for(path: Word) -> list[str]:
    """Return a pattern for each place that a write to this path may reach.

    A write may replace a symlink or go through it, and the directories above may be links too.
    """
    patterns = [os.path.normpath(path.pattern)]
    is_literal = path.pattern == glob.escape(path.text)
    if is_literal:
        parent, name = os.path.split(os.path.normpath(path.text))
        patterns.append(glob.escape(os.path.join(os.path.realpath(parent), name)))
        patterns.append(glob.escape(os.path.realpath(path.text)))
    return list(dict.fromkeys(patterns))


def existing(pattern: str, root: Path | None = None, most: int = _MOST_MATCHES) -> list[str]:
    """Return some paths that a pattern matches. `**` counts as `*`, since links may lead in a circle."""
    return list(islice(glob.iglob(pattern, root_dir=root, include_hidden=True), most))


def covers(claim: Claim, path: str, effect: Effect) -> bool:
    """Tell whether a claim allows for this effect at this path."""
    return effect in claim.effects and matches(claim, path)


def matches(claim: Claim, path: str) -> bool:
    """Tell whether a claim is about this path, whatever its effects."""
    if claim.endings and not path.endswith(tuple(claim.endings)):
        return False
    if claim.pattern == ".":
        return claim.is_tree
    if not glob.has_magic(claim.pattern):
        return path == claim.pattern or (claim.is_tree and path.startswith(f"{claim.pattern}/"))
    # `**/` stands for no folder, or for any number of them.
    spellings = {claim.pattern.replace("**/", folders) for folders in ("", "*/")}
    is_recursive = "**" in claim.pattern
    return any(
        path_patterns.matches(spelling, path, or_above=claim.is_tree, star_spans_folders=is_recursive)
        for spelling in spellings
    )
