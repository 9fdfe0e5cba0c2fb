"""Showing a session's files in the file manager or in an application. No shell is involved."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_git import files, journal, platforms
from dsh_git.errors import DshGitError, UsageError
from dsh_git.plans import Plan
from dsh_git.sessions import Session

_START_SECONDS = 1

# name: (its command on PATH, its macOS bundle, its place under a Windows programs folder)
_APPLICATIONS = {
    "vscode": ("code", "Visual Studio Code", "Microsoft VS Code/Code.exe"),
    "vscodium": ("codium", "VSCodium", "VSCodium/VSCodium.exe"),
    "cursor": ("cursor", "Cursor", "cursor/Cursor.exe"),
    "trae": ("trae", "Trae", "Trae/Trae.exe"),
    "zed": ("zed", "Zed", "Zed/Zed.exe"),
    "sublime": ("subl", "Sublime Text", "Sublime Text/sublime_text.exe"),
    "idea": ("idea", "IntelliJ IDEA", ""),
    "pycharm": ("pycharm", "PyCharm", ""),
    "webstorm": ("webstorm", "WebStorm", ""),
    "notepad++": ("notepad++", "", "Notepad++/notepad++.exe"),
    "notepad": ("notepad", "", ""),
    "xcode": ("xed", "Xcode", ""),
    "gedit": ("gedit", "", ""),
    "kate": ("kate", "", ""),
    "gvim": ("gvim", "MacVim", ""),
}


@dataclass(frozen=True)
class Opened:
    paths: list[str]
    commands: list[list[str]]


def _command(program: str, bundle: str, windows_path: str) -> list[str] | None:
    """Return the words that start an application, if it is installed."""
    if command := next(platforms.installed_commands(bundle, windows_path), None):
        return command
    found = shutil.which(program)
    if not found or not os.path.isabs(found):
        return None
    # Windows runs a batch file through cmd.exe, which would interpret the file's name.
    is_batch_file = found.lower().endswith((".cmd", ".bat"))
    return None if is_batch_file else [found]


def applications() -> dict[str, list[str]]:
    """Return the command of each known application that is installed."""
    commands = {name: _command(*places) for name, places in _APPLICATIONS.items()}
    return {name: command for name, command in commands.items() if command}


def _reveal(path: Path) -> list[str]:
    if not (command := platforms.reveal_command(path, is_directory=path.is_dir())):
        raise DshGitError("no-file-manager")
    return command


def _worktree_of(session: Session) -> Path:
    project = session.project
    if history := journal.private.read(project, session.id):
        return history.project.repo.root
    return (session.conversation and project.worktree_holding(session.conversation.cwd)) or project.repo.root


def _application(name: str) -> list[str]:
    """Return an application's command, by our name for it or by its program's."""
    installed = applications()
    by_program = {Path(command[0]).name: command for command in installed.values()}
    if command := installed.get(name.lower()) or by_program.get(name):
        return command
    raise UsageError("unknown-application", name=name)


class OpenPlan(Plan[Opened]):
    """Opening a session's files. A relative path starts at the root of the session's worktree."""

    def __init__(self, session: Session, paths: Sequence[Path], app: str | None) -> None:
        self._session = session
        self._paths = paths
        self._app = app

    def _foresee(self) -> Opened:
        return _commands_for(self._session, self._paths, self._app)

    def run(self, shown: str | None = None) -> Opened:
        self._require_as_shown(shown)
        for command in self.preview.commands:
            _start(command)
        return self.preview


def _start(command: list[str]) -> None:
    """Start it, and wait long enough to notice one that fails at once, as with no screen."""
    silent = subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, start_new_session=True)
    with suppress(subprocess.TimeoutExpired):
        status = process.wait(_START_SECONDS)
        if status and Path(command[0]).stem.lower() != "explorer":  # Windows' exits with 1 when it works.
            raise DshGitError("application-failed", program=Path(command[0]).name, status=status)


def _is_in_worktree(path: Path, root: Path) -> bool:
    """Tell whether a path is below a root, and in no Git directory."""
    return path.is_relative_to(root) and not any(map(files.is_git_directory, path.relative_to(root).parts))


def _commands_for(session: Session, paths: Sequence[Path], app: str | None) -> Opened:
    root = _worktree_of(session)
    targets = [(root / path).resolve() for path in paths] or [root]
    for target in targets:
        if not _is_in_worktree(target, root):
            raise UsageError("outside-session-worktree", path=target, root=root)
        if not target.exists():
            raise DshGitError("path-missing", path=target)
    if app is None:
        distinct = dict.fromkeys(tuple(_reveal(target)) for target in targets)
        commands = [list(command) for command in distinct]
    else:
        commands = [[*_application(app), *map(str, targets)]]
    return Opened(paths=[*map(str, targets)], commands=commands)
