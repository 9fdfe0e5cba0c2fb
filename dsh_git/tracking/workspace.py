"""One worktree's view of the private store, held under its lock."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from dsh_git.config import Policy
from dsh_git.git.repository import Repository
from dsh_git.jsontext import Json
from dsh_git.tracking import database
from dsh_git.tracking.contents import Contents
from dsh_git.tracking.journal import Journal, state_from
from dsh_git.tracking.snapshot import Snapshot


class Workspace:
    def __init__(self, repo: Repository, policy: Policy, connection: sqlite3.Connection) -> None:
        self.repo, self.policy, self.database = repo, policy, connection
        self.contents = Contents(repo, connection)
        self.snapshot = Snapshot(repo.root, connection, self.contents, policy)

    def journal(self, session: str) -> Journal:
        return Journal.of(self.repo.private_dir, session)

    def notes(self, prefix: str) -> dict[str, Json]:
        """Small facts that outlive a process, such as the calls that are running."""
        query = "SELECT name, value FROM notes WHERE worktree = ? AND name >= ? AND name < ? ORDER BY rowid"
        rows = self.database.execute(query, (os.fsencode(self.repo.root), prefix, prefix + "\U0010ffff"))
        return {name: json.loads(value) for name, value in rows}

    def _activities_everywhere(self) -> list[Json]:
        return [
            json.loads(value)
            for (value,) in self.database.execute("SELECT value FROM notes WHERE name LIKE 'running:%'")
        ]

    def sessions_running(self) -> set[str]:
        return {activity["session"] for activity in self._activities_everywhere()}

    def contents_of_running_calls(self) -> set[str]:
        """Files that edit tools have named, as last seen, which no journal may name yet."""
        named = (activity["named"] or {} for activity in self._activities_everywhere())
        watched = self.database.execute("SELECT value FROM notes WHERE name LIKE 'named:%'")
        states = [
            *(state for states in named for state in states.values()),
            *(json.loads(row[0]) for row in watched),
        ]
        return {state_from(state).content for state in states}

    def note(self, name: str, value: Json) -> None:
        """Set a note, or remove it for None."""
        key = (os.fsencode(self.repo.root), name)
        if value is None:
            self.database.execute("DELETE FROM notes WHERE worktree = ? AND name = ?", key)
        else:
            self.database.execute("REPLACE INTO notes VALUES (?, ?, ?)", (*key, json.dumps(value)))


@contextmanager
def opened(repo: Repository, policy: Policy) -> Iterator[Workspace]:
    with database.connect(repo.private_dir) as connection:
        yield Workspace(repo, policy, connection)
