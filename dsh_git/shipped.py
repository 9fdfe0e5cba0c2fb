"""The files in `hooks/`, and how they start this installation of dsh-git."""

import site
import sys
from importlib import resources


def read(name: str) -> str:
    return resources.files("dsh_git_hooks").joinpath(name).read_text(encoding="utf-8")


def python_command() -> list[str]:
    """Isolated, so that nothing in a worktree or the environment can stand in for our modules."""
    is_user_install = __file__.startswith(site.getusersitepackages())
    return [sys.executable, *(("-E", "-P") if is_user_install else ("-I",))]
