"""The files that `install` copies into Git's hooks and DSH's home, and how they start dsh-git."""

import site
import sys
from importlib import resources

HOOK_MARK = "# Installed by dsh-git."
HOOK_VERSION = "3"  # Raise it when `git-hook.sh` changes, so that installed scripts ask for `install`.


def is_outdated_hook(script: str) -> bool:
    """Tell whether another release of dsh-git wrote this hook script."""
    return HOOK_MARK in script and f"version={HOOK_VERSION}" not in script.splitlines()


def read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def python_command() -> list[str]:
    """Isolated, so that nothing in a worktree or the environment can stand in for our modules."""
    is_user_install = __file__.startswith(site.getusersitepackages())
    return [sys.executable, *(("-E", "-P") if is_user_install else ("-I",))]
