"""Finding a running web host among this machine's processes."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

_NODE_ENTRY = re.compile(r"(@deepseek-ai/dsh/lib/bin\.js|/\.?bin/dsh)$")  # As `node` is given it.


def is_running(home: Path) -> bool:
    """Tell whether a web host runs on this home, as far as its command line and environment show."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if _starts_web_host(process.cmdline()) and _may_use_home(process, home):
                return True
    return False


def _program_name(word: str) -> str:
    """Return a program's name without its folder, and without Windows' suffix and letter case."""
    name = os.path.basename(word)
    return name.lower().removesuffix(".exe") if name.lower().endswith(".exe") else name


def _starts_web_host(words: list[str]) -> bool:
    programs = [_program_name(word) for word in words[:2]]
    runs_program = any(name == "dsh" or name.startswith("deepseek-harness") for name in programs)
    runs_under_node = any(_NODE_ENTRY.search(word.replace("\\", "/")) for word in words[1:6])
    if not (runs_program or runs_under_node):
        return False
    if programs[0] == "git":  # `git dsh web` is our own page.
        return False
    return "web" in words or "--profile=web" in words


def _may_use_home(process: psutil.Process, home: Path) -> bool:
    try:
        variables = process.environ()
    except psutil.AccessDenied:  # As often on macOS. Another user's has another home.
        return process.username() == psutil.Process().username()
    user_home = variables.get("USERPROFILE") or variables.get("HOME", "")
    dsh_home = variables.get("DSH_HOME", "").strip() or Path(user_home, ".dsh")
    return Path(dsh_home).resolve() == home.resolve()
