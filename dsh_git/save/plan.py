"""The plan that the fronts show and confirm for a save."""

from dataclasses import replace

from dsh_git import plans
from dsh_git.errors import DshGitError
from dsh_git.plans import Plan
from dsh_git.save import keys, report
from dsh_git.save.execution import write_save
from dsh_git.save.next_save import NextSave
from dsh_git.save.options import SaveOptions
from dsh_git.save.planner import plan_save
from dsh_git.save.report import Saved
from dsh_git.sessions import Session


def plan_addition(session: Session, options: SaveOptions) -> NextSave:
    """Plan a save that adds to a session, unless its author has withdrawn it."""
    if session.ref.is_retracted(session.project.repo):
        raise DshGitError("session-retracted", session=session.id)
    if session.is_private and not options.lifts_private_mark:
        raise DshGitError("session-private", session=session.id)
    return plan_save(session, options)


class SavePlan(Plan[Saved]):
    """Saving a session to its ref, and to its file where the policy has files."""

    def __init__(self, session: Session, options: SaveOptions) -> None:
        self._session = session
        self._options = options
        self._drafted: tuple[object, NextSave] | None = None

    def _starting_point(self) -> object:
        """Return all that would make a draft out of date if it changed."""
        self._session.catalog.forget_exports()  # Another save may have finished meanwhile.
        file = self._session.export_file
        return self._session.ref, file and file.version, self._session.is_private

    def _draft(self) -> NextSave:
        """Draft the save, unless nothing has been saved or edited since it last was."""
        start = self._starting_point()
        if self._drafted is None or self._drafted[0] != start:
            self._drafted = start, plan_addition(self._session, self._options)
            vars(self).pop("preview", None)
        return self._drafted[1]

    @property
    def next_save(self) -> NextSave:
        return self._drafted[1] if self._drafted else self._draft()

    def _foresee(self) -> Saved:
        return report.describe(self.next_save)

    @property
    def fingerprint(self) -> str:
        return self.next_save.fingerprint

    @property
    def destroys(self) -> bool:
        return self.next_save.loses_saved_turns

    def run(self, shown: str | None = None) -> Saved:
        with self._session.project.store.locked("save"):
            next_save = self._draft()
            if shown not in (None, next_save.fingerprint):
                raise plans.stale(self._session.id)
            saved = self.preview
            return replace(saved, changed=self._write(next_save))

    def _write(self, next_save: NextSave) -> bool:
        project = next_save.session.project
        keys.require_confirmed(project, by_model=bool(self._options.saver))
        return write_save(next_save, with_file=project.policy.store == "files")
