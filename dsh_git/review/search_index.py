"""The search index's file: SQLite with FTS5. It holds only redacted text, and can always be made again."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dsh_git import files

VERSION = 2
_MARKS = ("\x02", "\x03")  # Around each match in a snippet.

# Chinese has no spaces, so each character is made a word, and a word is searched for as a phrase.
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\U00020000-\U0003ffff]")
_SEPARATOR = "\u200b"
# Inside a name such as PR4821, getUserName or HTTPServer.
_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=\d|[A-Z][a-z]{2})|(?<=\d)(?=[A-Za-z])")
_SCHEMA = f"""
CREATE TABLE sources (
    name TEXT PRIMARY KEY, stamp TEXT, session TEXT, title TEXT, author TEXT, is_shared INT
);
CREATE TABLE turns (id INTEGER PRIMARY KEY, source TEXT, turn INT, time REAL, paths TEXT, digest TEXT);
CREATE INDEX turns_by_source ON turns (source);
CREATE VIRTUAL TABLE texts USING fts5(
    title, prompt, answer, commands, paths, delegated, parts, tokenize='porter unicode61'
);
PRAGMA user_version = {VERSION};
"""
_QUERY = """
SELECT session, sources.title, author, turn, time, digest, texts.rowid
FROM texts JOIN turns ON turns.id = texts.rowid JOIN sources ON sources.name = turns.source
WHERE texts MATCH :words AND time >= :since AND instr(lower(author), lower(:author))
  AND (instr(turns.paths, :file || char(10)) OR instr(turns.paths, :file || '/'))
  AND (is_shared OR NOT :shared_only)
  AND (NOT is_shared OR :shared_only OR 'log:' || session NOT IN (SELECT name FROM sources))
ORDER BY bm25(texts, 2, 4, 2, 1, 2, 1, 0.5), time
"""


class IndexedSession(NamedTuple):
    """A session's logs, or its export. `stamp` changes whenever its text may have."""

    name: str
    stamp: str
    session: str
    title: str
    author: str
    is_shared: bool


class Filters(NamedTuple):
    author: str
    since: float
    file: str
    shared_only: bool


class Turn(NamedTuple):
    turn: int
    time: float
    prompt: str
    answer: str
    commands: str
    paths: list[str]
    delegated: str = ""  # What its subagents said.


@dataclass(frozen=True)
class SearchHit:
    """A turn that matches. `marked` has the spans of the snippet that do."""

    session: str
    title: str
    author: str
    turn: int
    time: float
    snippet: str
    marked: list[tuple[int, int]]


def _storable(text: str) -> str:
    """Return a text without the characters that SQLite cannot hold, and without our own marks."""
    return re.sub("[\0\x02\x03\ud800-\udfff]", " ", text)


def _as_words(text: str) -> str:
    """Return a text with each ideograph made a word."""
    return _IDEOGRAPH.sub(rf"{_SEPARATOR}\g<0>{_SEPARATOR}", _storable(text))


def _in_parts(texts: Sequence[str]) -> str:
    """Return the lines that have a name of several parts, with each part made a word."""
    lines = (line for text in texts for line in text.split("\n") if _SEAM.search(line))
    return _SEAM.sub(_SEPARATOR, "\n".join(lines))


def _match_query(words: Sequence[str]) -> str:
    """Return FTS5's query for all these words, each either whole or in its parts."""
    phrases = ['"{}"'.format(_as_words(word).replace('"', '""')) for word in words]
    return " AND ".join(f"({phrase} OR {_SEAM.sub(_SEPARATOR, phrase)})" for phrase in phrases)


@contextmanager
def opened(path: Path) -> Iterator["Index"]:
    """Open the index. A file that is damaged, or of another version, is begun afresh."""
    try:
        with closing(sqlite3.connect(path)) as probe:
            is_usable = probe.execute("PRAGMA user_version").fetchone()[0] == VERSION
    except sqlite3.DatabaseError:
        is_usable = False
    if not is_usable:
        files.write(path, [])
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("PRAGMA secure_delete = ON")
        if not is_usable:
            connection.executescript(_SCHEMA)
        index = Index(connection)
        yield index
        if index.has_removed:  # Until its segments are merged, FTS5 keeps the words of a deleted row.
            connection.execute("INSERT INTO texts (texts) VALUES ('optimize')")


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.has_removed = False

    def stamps(self) -> dict[str, str]:
        return dict(self._connection.execute("SELECT name, stamp FROM sources"))

    def put(self, source: IndexedSession, turns: Sequence[Turn]) -> None:
        """Make these the turns of a source. Only those that differ are written."""
        run = self._connection.execute
        wanted = {files.name_for(ascii((source.title, *turn))): turn for turn in turns}
        present = dict(run("SELECT digest, id FROM turns WHERE source = ?", (source.name,)))
        self._delete([row for digest, row in present.items() if digest not in wanted])
        for digest, turn in wanted.items():
            if digest not in present:
                self._insert(source, turn, digest)
        stored = [_storable(value) if isinstance(value, str) else value for value in source]
        run("REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", stored)

    def _insert(self, source: IndexedSession, turn: Turn, digest: str) -> None:
        paths = _storable("".join(f"\n{path}" for path in turn.paths) + "\n")
        row = self._connection.execute(
            "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?)",
            (source.name, turn.turn, turn.time, paths, digest),
        )
        said = (source.title, turn.prompt, turn.answer, turn.commands, paths, turn.delegated)
        texts = [_as_words(text) for text in said]
        self._connection.execute(
            "INSERT INTO texts (rowid, title, prompt, answer, commands, paths, delegated, parts)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (row.lastrowid, *texts, _in_parts(texts)),
        )

    def remove(self, name: str) -> None:
        found = self._connection.execute("SELECT id FROM turns WHERE source = ?", (name,))
        self._delete([row for (row,) in found])
        self._connection.execute("DELETE FROM sources WHERE name = ?", (name,))

    def _delete(self, rows: list[int]) -> None:
        for table in ("texts", "turns"):
            self._connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", [(row,) for row in rows])
        self.has_removed |= bool(rows)

    def sessions(self, words: Sequence[str], filters: Filters) -> set[str]:
        """Return the id of every session that matches."""
        return {row[0] for row in self._rows(_match_query(words), filters)}

    def _rows(self, query: str, filters: Filters) -> sqlite3.Cursor:
        values = {
            "words": query,
            "author": _storable(filters.author),
            "since": filters.since,
            "file": _storable(filters.file and f"\n{filters.file}"),
            "shared_only": filters.shared_only,
        }
        return self._connection.execute(_QUERY, values)

    def matches(self, words: Sequence[str], filters: Filters) -> Iterator[SearchHit]:
        """Yield the turns that match, best first. One that a continuation inherited is given once."""
        query = _match_query(words)
        seen = set()
        for session, title, author, turn, time, digest, row in self._rows(query, filters):
            if digest in seen:
                continue
            seen.add(digest)
            snippet, marked = self._snippet(query, row)
            yield SearchHit(
                session=session,
                title=title,
                author=author,
                turn=turn,
                time=time,
                snippet=snippet,
                marked=marked,
            )

    def _snippet(self, query: str, row: int) -> tuple[str, list[tuple[int, int]]]:
        """Return a snippet, and its spans that match.

        It is from what was said, if that matches, rather than from the title.
        """
        columns = ", ".join(
            f"snippet(texts, {column}, char(2), char(3), '...', 32)" for column in range(1, 7)
        )
        found = self._connection.execute(
            f"SELECT {columns} FROM texts WHERE texts MATCH ? AND rowid = ?", (query, row)
        )
        best: str = max(found.fetchone(), key=lambda text: text.count(_MARKS[0]))
        line = " ".join(best.replace(_SEPARATOR, "").split())
        text = ""
        marked = []
        for number, piece in enumerate(re.split("|".join(_MARKS), line)):
            is_match = number % 2 == 1
            if is_match:
                marked.append((len(text), len(text) + len(piece)))
            text += piece
        return text, marked
