"""Processes that a call left running. They carry the session's id in their environment."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

# `git dsh track` sets this, since its sessions' names can recur in other repositories.
WORKTREE = "DSH_GIT_WORKTREE"
_SHELLS = ("sh", "bash", "dash", "zsh", "pwsh", "pwsh.exe")
_GRACE_SECONDS = 3


def _epoch() -> float:
    """Linux counts a start time from boot, so its wall-clock value shifts whenever the clock is set."""
    return psutil.boot_time() if psutil.LINUX else 0


class Process(msgspec.Struct, frozen=True):
    """A pid can be reused, so a process is its pid and its start time."""

    pid: int
    started: float
    name: str

    @classmethod
    def of(cls, process: psutil.Process) -> "Process":
        return cls(process.pid, process.create_time() - _epoch(), process.name())

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            is_same = abs(process.create_time() - _epoch() - self.started) < 0.05
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def current() -> Process:
    return Process.of(psutil.Process())


def _is_idle_shell(process: psutil.Process) -> bool:
    """A terminal tool keeps one open for the whole session."""
    has_work = any(word == "-c" or not word.startswith("-") for word in process.cmdline()[1:])
    return process.name() in _SHELLS and not has_work and not process.children()


def _environment(process: psutil.Process) -> dict[str, str]:
    with suppress(psutil.AccessDenied):
        return process.environ()
    return {}


def _is_spelled_by(process: psutil.Process, command: str) -> bool:
    """Whether it is the shell that was given the command, or has one of that command's lines of arguments."""
    program, *arguments = process.cmdline() or [""]
    line = " ".join([os.path.basename(program), *arguments])
    return bool(command and arguments) and (
        command in arguments or f" {line} " in f" {' '.join(command.split())} "
    )


def belonging_to(
    agents: Iterable[str], pids: Iterable[int], root: Path, *, inside: bool = False, command: str = ""
) -> list[Process]:
    """Where a process hides its environment, as many do on macOS, the `command` that ran must spell it."""
    agents = set(agents)
    found = []
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if variables := _environment(process):
                is_here = variables.get(WORKTREE, str(root)) == str(root)
                is_ours = is_here and variables.get("DSH_SESSION_ID") in agents
            else:
                is_ours = _is_spelled_by(process, command) and Path(process.cwd()).is_relative_to(root)
            if is_ours and not _is_idle_shell(process):
                if not inside or Path(process.cwd()).is_relative_to(root):
                    found.append(Process.of(process))
    # A rollback may be run from one of the session's own shells.
    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())} if found else set()
    return [process for process in found if process.pid not in ours]


def survivors(recorded: Iterable[Process], agents: Iterable[str], root: Path, since: float) -> list[Process]:
    """The recorded processes that still run, their descendants, and any that daemonised in the worktree."""
    found: dict[int, Process] = {}
    for process in filter(None, (process.find() for process in recorded)):
        with suppress(psutil.Error):
            found |= {
                member.pid: Process.of(member) for member in (process, *process.children(recursive=True))
            }
    if agents:
        strays = belonging_to(agents, psutil.pids(), root, inside=True)
        found |= {process.pid: process for process in strays if process.started + _epoch() >= since - 2}
    return [process for process in found.values() if process.find() and process.pid != os.getpid()]


def stop(processes: Iterable[Process]) -> list[Process]:
    """Ask them to end, then make them. Returns those that would not."""
    remaining = list(processes)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        alive = [found for process in remaining if (found := process.find())]
        for process in alive:
            with suppress(psutil.Error):
                signal(process)
        for _ in range(_GRACE_SECONDS * 20):
            if not (remaining := [process for process in remaining if process.find()]):
                return []
            psutil.wait_procs(alive, timeout=0.05)
    return remaining


def ancestors_command_lines() -> Iterator[list[str]]:
    """The nearest first."""
    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            yield parent.cmdline()
