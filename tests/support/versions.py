"""What the Git on PATH can do."""

import re
import subprocess

REFTABLE = (2, 45)
CONFIG_HOOKS = (2, 54)


def git_has(feature):
    version = subprocess.run(["git", "version"], capture_output=True, text=True, check=True).stdout
    return tuple(map(int, re.findall(r"\d+", version)[:2])) >= feature
