"""What the tests do differently on Windows and macOS."""

import os
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_ROOT = not IS_WINDOWS and os.geteuid() == 0
HOME_VARIABLES = ("HOME", "USERPROFILE") if IS_WINDOWS else ("HOME",)
# No program starts on Windows without these.
SYSTEM_VARIABLES = ("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP") if IS_WINDOWS else ()


def open_terminal():
    if IS_WINDOWS:
        pytest.skip("Windows has no pseudo-terminals")
    return os.openpty()


def has_mode(path, mode):
    """Windows has no permission bits to check."""
    return IS_WINDOWS or path.stat().st_mode & 0o777 == mode
