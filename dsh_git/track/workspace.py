"""One worktree with the private store open and locked."""

from collections.abc import Iterator
from contextlib import contextmanager

from dsh_git.project import Project
from dsh_git.store import Database, records
from dsh_git.track.snapshot import Snapshot


class Workspace:
    def __init__(self, project: Project, settings: records.SettingsRecord, database: Database) -> None:
        self.project = project
        self.database = database
        self.reviewed_settings = settings
        self.settings = settings.in_force
        self.snapshot = Snapshot(project.repo.root, database, self.settings)


@contextmanager
def open_workspace(project: Project, *, after_call: bool = False) -> Iterator[Workspace]:
    settings = project.review_settings(after_call=after_call)
    with project.store.database() as database:
        yield Workspace(project, settings, database)
