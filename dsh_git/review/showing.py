"""What `show` gives of a session, saved or not."""

from collections.abc import Sequence
from dataclasses import replace

from dsh_git.errors import UsageError
from dsh_git.review import briefs, transcripts
from dsh_git.review.transcripts import Overview
from dsh_git.sessions import Session


def show(session: Session, *, transcript: bool, brief: bool = False, turns: Sequence[int] = ()) -> Overview:
    """A session or a turn that is not saved is shown as a save would share it."""
    transcript = transcript or brief or bool(turns)
    summary = session.export.inner_summary() if session.export and session.logs else None
    if session.export and not (summary and max(turns, default=0) > summary.turns):
        export, overview = transcripts.read_redacted(
            session.export, session.project.rules, transcript=transcript
        )
    else:
        export = transcripts.newest_redacted(session)
        overview = replace(transcripts.describe(export, "", transcript=transcript), saved_at=0)
    if (turn := max(turns, default=0)) > overview.stats["turns"]:
        raise UsageError("turn-not-there", session=session.id, turn=turn, last=overview.stats["turns"])
    overview = replace(overview, continued_by=session.link.continued_by, has_split=session.link.has_split)
    if brief or turns:
        overview = briefs.with_diffs(overview, export, session)
    overview = briefs.briefly(overview) if brief else overview
    return briefs.only_turns(overview, turns) if turns else overview
