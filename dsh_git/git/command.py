"""Running the user's `git`."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from dsh_git import platforms
from dsh_git.errors import DshGitError

_LARGEST_REMEMBERED = 64 * 1024
_answers: ContextVar[dict[object, subprocess.CompletedProcess[bytes]] | None] = ContextVar(
    "answers", default=None
)

# Git sets these for hooks. A child that inherited them would act on the wrong index or repository.
_HOOK_VARIABLES = ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR")

# `git --literal-pathspecs commit` passes this on to hooks, where ours would then match nothing.
_PATHSPEC_VARIABLES = tuple(f"GIT_{style}_PATHSPECS" for style in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
# A partial clone would fetch a missing object, by a command that .git/config names.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}

# An agent can write .git/config, and we may be running outside its sandbox.
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")


# Set where a person's click stands for their command: the caller's own values of the OFFLINE variables.
_online: dict[str, str] | None = None


class GitError(DshGitError):
    pass


def program() -> str:
    if found := platforms.program("git"):
        return found
    raise DshGitError("git-missing")


def stay_offline(*, but_for_remotes: bool) -> None:
    """Keep this process's Git from the network. `but_for_remotes` lets a fetch or a push through."""
    global _online
    if but_for_remotes:
        _online = {name: os.environ[name] for name in OFFLINE if name in os.environ}
    os.environ.update(OFFLINE)


def named_repository(cwd: Path) -> dict[str, str]:
    """Return the variables that name our caller's repository, if `cwd` is that one.

    Git may not find it alone.
    """
    if "GIT_DIR" not in os.environ:
        return {}
    named = {
        name: os.path.realpath(os.environ[name])
        for name in ("GIT_DIR", "GIT_WORK_TREE")
        if name in os.environ
    }
    place = Path(os.path.realpath(cwd))
    here = Path.cwd().resolve()  # Windows keeps the spelling that it was given, such as a short name.
    # With core.worktree, the top of the worktree can be any folder above.
    is_above = here.is_relative_to(place) and not os.path.lexists(place / ".git")
    is_callers = is_above or place == here or str(place) in named.values()
    return named if is_callers else {}


def environment(cwd: Path | None, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the variables for a Git that runs in `cwd`, without those that would mislead it."""
    dropped = _HOOK_VARIABLES + _PATHSPEC_VARIABLES
    variables = {name: value for name, value in os.environ.items() if name not in dropped}
    if cwd:
        variables |= named_repository(cwd)
    variables["GIT_OPTIONAL_LOCKS"] = "0"
    # A replace ref would show a scan other objects than a push sends.
    variables["GIT_NO_REPLACE_OBJECTS"] = "1"
    variables.update(extra or {})
    return variables


def settings(values: Mapping[str, str]) -> dict[str, str]:
    """Return variables that add these settings to a command. Unlike `-c`, they take a key that holds `=`."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for index, (key, value) in enumerate(values.items(), start=first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def attempt(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    hooks: bool = False,
    to_remote: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Run Git, and leave it to the caller to judge its exit status."""
    variables = environment(cwd, env)
    show_progress = to_remote and _online is None and sys.stderr.isatty()
    if to_remote and _online is not None:
        variables = {name: value for name, value in variables.items() if name not in OFFLINE} | _online
        variables["GIT_TERMINAL_PROMPT"] = "0"  # The terminal is DSH's, and nobody is looking at it.
    options = () if hooks else _NO_PROGRAMS
    answers = _answers.get()
    question = (cwd, args, stdin, options, tuple((env or {}).items()))
    if answers and question in answers:
        return answers[question]
    result = subprocess.run(
        [program(), *options, *args],
        cwd=cwd,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=None if show_progress else subprocess.PIPE,
        env=variables,
    )
    if answers is not None and len(result.stdout) <= _LARGEST_REMEMBERED:
        answers[question] = result
    return result


@contextmanager
def remembering_answers() -> Iterator[None]:
    """Ask Git each question only once in this block, which must change nothing in the repository."""
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    """Return what Git wrote to its standard error, to be quoted in a message."""
    return (result.stderr or b"").decode(errors="replace").strip().removeprefix("fatal: ")


def run(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Return a command's output, or raise GitError if it fails."""
    result = attempt(cwd, *args, stdin=stdin, env=env)
    if result.returncode:
        raise GitError("git-failed", command=args[0], complaint=complaint(result))
    return result.stdout


@contextmanager
def streaming(cwd: Path, *args: str) -> Iterator[IO[bytes]]:
    """Read a command's output without holding it all. The reader may stop early."""
    with subprocess.Popen(
        [program(), *_NO_PROGRAMS, *args],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment(cwd),
    ) as process:
        assert process.stdout is not None
        yield process.stdout
        was_read_to_the_end = not process.stdout.read(1)
        if was_read_to_the_end and process.wait() != 0:
            raise GitError("git-failed-silently", command=" ".join(args))


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]
