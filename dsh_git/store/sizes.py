"""How much disk the store takes."""

import os
from contextlib import suppress
from pathlib import Path

from dsh_git import platforms


def disk_use(path: Path) -> int:
    """Return the bytes at or below a path. Hard links into the repository's own objects cost nothing."""
    total = 0
    for directory, _, names in platforms.walk(path):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(directory, name))
                if status.st_nlink == 1:
                    total += status.st_size
    if not total and path.is_file():
        return path.lstat().st_size
    return total
