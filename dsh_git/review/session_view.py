"""What `show` gives of a session, saved or not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dsh_git import journal, save
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import Export
from dsh_git.journal import History
from dsh_git.messages import Reason
from dsh_git.review import briefs, outlines, transcripts
from dsh_git.review.outlines import Outline
from dsh_git.review.reading_cache import remembered
from dsh_git.review.transcripts import Overview
from dsh_git.sessions import Session


def show(session: Session, *, transcript: bool, brief: bool = False, turns: Sequence[int] = ()) -> Overview:
    """Return a session's overview. A session or turn that is not saved is shown as a save would share it."""
    if brief:
        overview = brief_through(session, max(turns, default=0))
        return briefs.only_turns(overview, turns) if turns else overview
    if turns:
        return show_with_changes(session, brief=False, turns=turns)[0]
    return _read(session, transcript=transcript, last_wanted=0)[1]


def brief_through(session: Session, last_wanted: int) -> Overview:
    """Return the brief of its save, or of its next one if that alone has this turn."""

    def read() -> Overview:
        overview, _ = _with_changes(session, last_wanted)
        return briefs.briefly(overview)

    saved = session.export.inner_summary() if session.export else None
    if not saved or last_wanted > saved.turns:
        return read()
    return remembered(session, "brief", Overview, read, *_what_git_publishes(session))


def _what_git_publishes(session: Session) -> list[object]:
    """Return what else the diffs of this machine's own session follow: its journal, and what is ignored."""
    if not (session.logs and session.is_tracked):
        return []
    repo = session.project.repo
    journals = [file.path.stat().st_mtime_ns for file in session.project.store.journals.of(session.id)]
    ignored = repo.git("ls-files", "--others", "--ignored", "--directory", "--exclude-standard")
    return [journals, ignored, repo.git("ls-files", "-v"), session.project.policy]


def would_be_sealed(session: Session) -> bool:
    return save.protected_project(session).policy.seal


def show_with_changes(session: Session, *, brief: bool, turns: Sequence[int]) -> tuple[Overview, Outline]:
    """Return a session's overview with its transcript and diffs, and its outline."""
    overview, outline = _with_changes(session, max(turns, default=0))
    if brief:
        overview = briefs.briefly(overview)
    if turns:
        overview = briefs.only_turns(overview, turns)
    return overview, outline


def _with_changes(session: Session, last_wanted: int) -> tuple[Overview, Outline]:
    export, overview, plan = _read(session, transcript=True, last_wanted=last_wanted)
    history = _shared_history(session, plan, overview.stats["turns"])
    inherited = (session.origin.turns if session.origin else overview.inherited_turns) or 0
    outline = outlines.outline(export, history, session.project.rules, inherited)
    return briefs.with_diffs(overview, outline), outline


def _read(
    session: Session, *, transcript: bool, last_wanted: int
) -> tuple[Export, Overview, save.NextSave | None]:
    """Read a session's export. If it has none with the turn `last_wanted`, plan its next save instead."""
    summary = session.export.inner_summary() if session.export and session.logs else None
    lacks_wanted_turn = summary is not None and last_wanted > summary.turns
    plan = None
    if session.export and not lacks_wanted_turn:
        rules = session.project.rules
        export, overview = transcripts.read_redacted(session.export, rules, transcript=transcript)
    else:
        plan = save.plan_save(session, save.SaveOptions(with_journal=transcript))
        export = plan.export
        overview = replace(transcripts.describe(export, "", transcript=transcript), saved_at=0)
    last_turn = overview.stats["turns"]
    if last_wanted > last_turn:
        raise UsageError("turn-not-there", session=session.id, turn=last_wanted, last=last_turn)
    link = session.link
    notices = [] if plan else _notices_about_export(session, last_turn)
    overview = replace(overview, continued_by=link.continued_by, has_split=link.has_split, notices=notices)
    return export, overview, plan


def _notices_about_export(session: Session, saved_turns: int) -> list[Reason]:
    notices = []
    if session.is_retracted:
        notices.append(Reason("export-retracted"))
    own = session.log_summary
    if own and own.turns > saved_turns:
        notices.append(Reason("later-turns-unsaved", saved=saved_turns, turns=own.turns))
    return notices


def _shared_history(session: Session, plan: save.NextSave | None, last_turn: int) -> History | None:
    """Return the journal that a session has shared, or would share.

    It is never the private journal itself, which has ignored files: a brief goes into a pull request.
    """
    with suppress(DshGitError):  # The export's own edits then stand in, and are marked as partial.
        if not (session.logs and session.is_tracked):
            return journal.shared.read(session.project, session.id, session.ref)
        plan = plan or save.plan_save(session, save.SaveOptions())
        history = plan.history()
        if history:
            history.entries = [entry for entry in history.entries if entry.turn <= last_turn]
        return history
    return None
