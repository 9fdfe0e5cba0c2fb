"""Processes that a call left running. They carry the session's mark in their environment."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from dsh_git.shell import programs

SESSION = "DSH_SESSION_ID"  # The person's own terminal in DSH has this too.
CALL = "DSH_GIT_CALL"  # Our plugin gives each shell call a value of its own.
_AGENTS_SHELL = "DSH_SHELL"  # A shell that stays open between calls has only this.
# `git dsh track` sets this, since its sessions' names can recur in other repositories.
WORKTREE = "DSH_GIT_WORKTREE"
# A person can open a window of their own in these, which then has the same environment.
_MULTIPLEXERS = ("tmux", "screen", "zellij")
_GRACE_SECONDS = 3
# Windows raises a plain OSError for a process that is just starting or ending.
_OUT_OF_REACH = (psutil.Error, OSError)


def _epoch() -> float:
    """Return the moment from which we count start times.

    Linux counts a start time from boot, so its wall-clock value shifts whenever the clock is set.
    """
    return psutil.boot_time() if psutil.LINUX else 0


class Process(msgspec.Struct, frozen=True):
    """One process, known by its pid and its start time, since a pid can be reused."""

    pid: int
    started: float
    name: str

    @classmethod
    def of(cls, process: psutil.Process) -> "Process":
        return cls(pid=process.pid, started=process.create_time() - _epoch(), name=process.name())

    def find(self) -> psutil.Process | None:
        """Return the process if it still runs."""
        with suppress(*_OUT_OF_REACH):
            process = psutil.Process(self.pid)
            is_same = abs(process.create_time() - _epoch() - self.started) < 0.05
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def current() -> Process:
    return Process.of(psutil.Process())


def agent_in(variables: Mapping[str, str]) -> str | None:
    """Return the agent whose call has this environment. A person's has none."""
    is_marked = any(map(variables.get, (CALL, _AGENTS_SHELL, WORKTREE)))
    if not is_marked:
        return None
    return variables.get(SESSION) or None


def is_of_call(pid: int, agent: str, mark: str) -> bool:
    """Tell whether a process is this agent's, and carries no other call's mark."""
    with suppress(*_OUT_OF_REACH):
        variables = psutil.Process(pid).environ()
        return agent_in(variables) == agent and variables.get(CALL, mark) == mark
    return False


def carrying(mark: str) -> list[Process]:
    """Return the processes of one call, wherever they have forked to."""
    found = []
    for pid in psutil.pids():
        with suppress(*_OUT_OF_REACH):
            process = psutil.Process(pid)
            if process.environ().get(CALL) == mark and not _is_bystander(process):
                found.append(Process.of(process))
    return found


def shell_directory(host: int, agent: str) -> Path | None:
    """Return where an agent's open shell stands, if it has exactly one."""
    found = set()
    with suppress(*_OUT_OF_REACH):
        for process in psutil.Process(host).children(recursive=True):
            with suppress(*_OUT_OF_REACH):
                variables = process.environ() if _is_shell(process) else {}
                is_outermost = not any(map(_is_shell, process.parents()[:1]))
                if agent_in(variables) == agent and CALL not in variables and is_outermost:
                    found.add(Path(process.cwd()))
    return found.pop() if len(found) == 1 else None


def _is_shell(process: psutil.Process) -> bool:
    return process.name().removesuffix(".exe") in programs.SHELLS | programs.POWERSHELLS


def _is_multiplexer(process: psutil.Process) -> bool:
    return process.name().lower().partition(":")[0] in _MULTIPLEXERS


def _is_bystander(process: psutil.Process) -> bool:
    """Tell whether a process with a session's mark may as well serve a person."""
    return _is_idle_shell(process) or any(map(_is_multiplexer, (process, *process.parents())))


def _is_idle_shell(process: psutil.Process) -> bool:
    """Tell whether it is a shell with nothing to do. A terminal tool keeps one for the whole session."""
    has_work = any(word == "-c" or not word.startswith("-") for word in process.cmdline()[1:])
    return _is_shell(process) and not has_work and not process.children()


def _environment(process: psutil.Process) -> dict[str, str]:
    """Return a process's environment, which is empty if it hides it."""
    with suppress(psutil.AccessDenied):
        return process.environ()
    return {}


def _is_spelled_by(process: psutil.Process, command: str) -> bool:
    """Tell whether it is the shell that was given the command, or has one of its lines of arguments."""
    program, *arguments = process.cmdline() or [""]
    if not command or not arguments:
        return False
    line = " ".join([os.path.basename(program), *arguments])
    evenly_spaced = " ".join(command.split())
    return command in arguments or f" {line} " in f" {evenly_spaced} "


def belonging_to(
    agents: Iterable[str],
    pids: Iterable[int],
    root: Path,
    *,
    as_strays: bool = False,
    command: str = "",
    mark: str = "",
) -> list[Process]:
    """Return the processes among `pids` that these agents started.

    Where a process hides its environment, as many do on macOS, the `command` that ran must spell it.
    Strays, which no call was seen to start, count only in the worktree. Inside a multiplexer, only a process
    with this very call's `mark` counts.
    """
    agents = set(agents)
    found = []
    for pid in pids:
        with suppress(*_OUT_OF_REACH):
            process = psutil.Process(pid)
            if variables := _environment(process):
                is_here = variables.get(WORKTREE, str(root)) == str(root)
                is_ours = is_here and agent_in(variables) in agents
            else:
                is_ours = _is_spelled_by(process, command) and Path(process.cwd()).is_relative_to(root)
            if not is_ours or _is_idle_shell(process) or _is_multiplexer(process):
                continue
            if variables.get(CALL) != mark and _is_bystander(process):
                continue
            if not as_strays or Path(process.cwd()).is_relative_to(root):
                found.append(Process.of(process))
    if not found:
        return []
    # A rollback may be run from one of the session's own shells.
    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    return [process for process in found if process.pid not in ours]


def _family(process: psutil.Process) -> list[Process]:
    """Return a process and its descendants, which may have dropped their mark, short of any multiplexer."""
    family = []
    waiting = [process]
    for member in waiting:
        with suppress(*_OUT_OF_REACH):
            if not _is_multiplexer(member):
                waiting += member.children()
                family.append(Process.of(member))
    return family


def survivors(recorded: Iterable[Process], agents: Iterable[str], root: Path, since: float) -> list[Process]:
    """Return the recorded processes that still run, their descendants, and daemons left in the worktree."""
    found: dict[int, Process] = {}
    for process in filter(None, (process.find() for process in recorded)):
        found |= {member.pid: member for member in _family(process)}
    if agents:
        strays = belonging_to(agents, psutil.pids(), root, as_strays=True)
        found |= {process.pid: process for process in strays if process.started + _epoch() >= since - 2}
    return [process for process in found.values() if process.find() and process.pid != os.getpid()]


def stop(processes: Iterable[Process]) -> list[Process]:
    """Ask processes to end, then make them. Return those that would not."""
    remaining = list(processes)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        alive = list(filter(None, map(Process.find, remaining)))
        for process in alive:
            with suppress(*_OUT_OF_REACH):
                signal(process)
        for _ in range(_GRACE_SECONDS * 20):
            remaining = [process for process in remaining if process.find()]
            if not remaining:
                return []
            psutil.wait_procs(alive, timeout=0.05)
    return remaining


def ancestors_command_lines() -> Iterator[list[str]]:
    """Yield the command line of each process above this one, the nearest first."""
    for parent in psutil.Process().parents():
        with suppress(*_OUT_OF_REACH):
            yield parent.cmdline()
