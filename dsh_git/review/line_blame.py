"""From the lines of a file to the sessions, turns and prompts that wrote them."""

import codecs
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dsh_git import limits, links
from dsh_git.errors import DshGitError, InvalidDataError, UsageError
from dsh_git.git import Repository
from dsh_git.links import FileText, LineAuthor
from dsh_git.review import turns
from dsh_git.review.writers import Writers
from dsh_git.sessions import Catalog

_RUN = re.compile(r"(?ms)^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)$.*?^filename ([^\n]*)$")


@dataclass(frozen=True)
class BlamedLine:
    """A line of a file, and who wrote it. `session` is None when we do not know."""

    line: int
    text: str
    commit: str | None
    session: str | None
    turn: int | None


@dataclass(frozen=True)
class BlamedTurn:
    session: str
    title: str
    turn: int
    prompt: str


@dataclass(frozen=True)
class BlamedFile:
    file: str
    lines: list[BlamedLine]
    turns: list[BlamedTurn]


class _Origin(NamedTuple):
    """Where a line first stood: the commit if there is one, and its path and number there."""

    commit: str | None
    path: str
    number: int


def blame(catalog: Catalog, path: str, spans: Sequence[tuple[int, int | None]] = ()) -> BlamedFile:
    """Annotate a file of the worktree, or these spans of it. A span may be open at its end."""
    repo = catalog.project.repo
    data = _read(repo, path)
    rows = data.removesuffix(b"\n").split(b"\n") if data else []
    if any(not 1 <= first <= len(rows) for first, _ in spans):
        raise UsageError("no-such-line", path=path, count=len(rows))
    wanted = [range(first, min(last or len(rows), len(rows)) + 1) for first, last in spans]
    numbers = sorted({number for span in wanted for number in span}) if spans else range(1, len(rows) + 1)
    committed = dict(_git_blame(repo, path, wanted))
    origins = {number: committed.get(number, _Origin(None, path, number)) for number in numbers}
    writers = _writers_at(catalog, set(origins.values()), data)
    lines = []
    for number, origin in origins.items():
        writer = writers.get(origin)
        text = rows[number - 1].removesuffix(b"\r").decode(errors="replace")
        lines.append(
            BlamedLine(
                line=number,
                text=text,
                commit=origin.commit,
                session=writer.session if writer else None,
                turn=writer.turn if writer else None,
            )
        )
    return BlamedFile(path, lines, _turns_of(catalog, writers))


def _read(repo: Repository, path: str) -> bytes:
    file = repo.root / path
    if file.is_symlink():  # Git stores where it leads.
        return os.fsencode(file.readlink())
    if not file.is_file():
        raise DshGitError("no-such-file", path=path)
    if file.stat().st_size > links.LARGEST_FILE:
        raise InvalidDataError("file-too-large", limit=limits.describe(links.LARGEST_FILE)).within(path)
    return file.read_bytes()


def _git_blame(repo: Repository, path: str, spans: list[range]) -> Iterator[tuple[int, _Origin]]:
    """Yield each committed line's number and origin."""
    options = [f"-L{span.start},{span.stop - 1}" for span in spans]
    command = ("-c", "core.quotePath=false", "blame", "--incremental", "--no-textconv", *options)
    for commit, there, here, count, name in _RUN.findall(repo.maybe(*command, "--", path) or ""):
        if name.startswith('"'):
            name = os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
        if commit.strip("0"):
            for offset in range(int(count)):
                yield int(here) + offset, _Origin(commit, name, int(there) + offset)


def _writers_at(catalog: Catalog, origins: set[_Origin], in_worktree: bytes) -> dict[_Origin, LineAuthor]:
    """Return who wrote the line at each origin, where that is known."""
    repo = catalog.project.repo
    commits = sorted({origin.commit for origin in origins if origin.commit})
    named = links.named_by(catalog.project, commits)
    catalog.add_exports_of([commit for commit in commits if named[commit]])
    objects = repo.read_objects(commits)
    writers = Writers(catalog)
    found: dict[_Origin, LineAuthor] = {}
    for commit, path in {(origin.commit, origin.path) for origin in origins}:
        if commit is None:
            by_number = writers.of_lines(path, FileText(in_worktree), None, time.time(), [])
        else:
            committed_at = links.commit_time(objects[commit])
            if not named[commit] and not writers.authorship.may_be_in(path, commit, committed_at):
                continue
            name = f"{commit}:{path}"
            version = FileText(repo.read_objects([name]).get(name))
            by_number = writers.of_lines(path, version, commit, committed_at, named[commit])
        found |= {_Origin(commit, path, number): writer for number, writer in by_number.items()}
    return {origin: writer for origin, writer in found.items() if origin in origins}


def _turns_of(catalog: Catalog, writers: dict[_Origin, LineAuthor]) -> list[BlamedTurn]:
    written = sorted({(writer.session, writer.turn) for writer in writers.values()})
    prompts = {key: turns.prompts_of(catalog.session_with_key(key)) for key in dict(written)}
    return [
        BlamedTurn(session=key, title=prompts[key].title, turn=turn, prompt=prompts[key].typed.get(turn, ""))
        for key, turn in written
    ]
