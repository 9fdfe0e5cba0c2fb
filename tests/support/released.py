"""A released dsh-git, taken from this repository's history, and an upgrade from it to today's code."""

import bisect
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conftest import IN_CI, PROJECT
from tests.support import faults
from tests.support.clones import Clone
from tests.support.crashes import checkpoint
from tests.support.running import KILLED, first_break

COMMITS = {"0.1.0": "6d1c36a", "0.2.0": "1d97414"}


def unpack(commit, folder):
    """Lays the release out as its wheel would."""
    words = ["git", "-c", f"safe.directory={PROJECT}", "archive", commit, "dsh_git", "hooks"]
    archive = subprocess.run(words, cwd=PROJECT, capture_output=True)
    if archive.returncode:
        (pytest.fail if IN_CI else pytest.skip)(f"this clone's history lacks the release, {commit}")
    subprocess.run(["tar", "-xf", "-", "-C", folder], input=archive.stdout, check=True)
    (folder / "hooks").rename(folder / "dsh_git_hooks")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


class Installation:
    """A venv that holds the release until `upgrade()`. It borrows the tests' own libraries."""

    def __init__(self, folder, release):
        venv.create(folder, symlinks=True)
        self.bin, self.python = folder / "bin", folder / "bin/python"
        (packages,) = folder.glob("lib/*/site-packages")
        self._paths, self._libraries = packages / "dsh-git.pth", sysconfig.get_path("purelib")
        self._paths.write_text(f"{release}\n{self._libraries}\n", encoding="utf-8")
        script = self.bin / "git-dsh"
        script.write_text(
            f'#!/bin/sh\nexec {shlex.quote(str(self.python))} -I -m dsh_git "$@"\n', encoding="utf-8"
        )
        script.chmod(0o755)
        assert self._code().is_relative_to(release)
        self._release, self.is_upgraded = release, False

    def _code(self):
        script = "from importlib.util import find_spec; print(find_spec('dsh_git').origin)"
        return Path(subprocess.check_output([self.python, "-I", "-c", script], text=True).strip())

    def upgrade(self):
        self._paths.write_text(f"import site; site.addsitedir({self._libraries!r})\n", encoding="utf-8")
        assert not self._code().is_relative_to(self._release)
        self.is_upgraded = True


class InstalledClone(Clone):
    """A clone whose every `git dsh` is the one that an `Installation` holds at that moment."""

    def __init__(self, root, installation, person="author"):
        super().__init__(root, person)
        self.installation = installation
        self.env["PATH"] = f"{installation.bin}{os.pathsep}{self.env['PATH']}"

    def dsh(self, *args, fault=None, **options):
        # Today's code starts warm, except where it matters which Python runs it.
        if self.installation.is_upgraded and args[0] not in ("install", "uninstall", "status"):
            return super().dsh(*args, fault=fault, **options)
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "broken")
            program = [faults.__file__, *fault, log] if fault else ["-m", "dsh_git"]
            result = self.run(self.installation.python, "-I", *program, *args, **options)
            assert "Traceback" not in result.err and "internal error" not in result.err, result.err
            return replace(result, broke_at=first_break(log))

    def clone_as(self, person, *options):
        return InstalledClone(super().clone_as(person, *options).root, self.installation, person)


def kill_once(repo, *args, has_happened):
    """Kills the command at its first durable write after something that stays so has happened.

    It bisects, because the release starts cold each time.
    """
    reset = checkpoint(repo)

    def kill_at(count, status=None):
        reset()
        repo.dsh(*args, fault=("kill", count), status=status)
        return has_happened()

    assert kill_at(bisect.bisect_left(range(128), True, lo=1, key=kill_at), status=KILLED)


def differences(released, today, place=""):
    """Where today's JSON has lost or changed a released key or value. New keys do not count."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key == "id" and "steps" in released:
                continue  # A plan's id only has to change when the plan does.
            if key in today:
                yield from differences(value, today[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif released != today or isinstance(released, bool) != isinstance(today, bool):
        yield f"{place} was {released!r}, and is {today!r}"
