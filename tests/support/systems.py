"""What the tests do differently on Windows and macOS."""

import os
import sys

IS_WINDOWS = sys.platform == "win32"
IS_ROOT = not IS_WINDOWS and os.geteuid() == 0
HOME_VARIABLES = ("HOME", "USERPROFILE") if IS_WINDOWS else ("HOME",)
# No program starts on Windows without these.
SYSTEM_VARIABLES = ("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP") if IS_WINDOWS else ()
