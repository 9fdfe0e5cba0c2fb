"""What a reviewer wants of a session: each prompt, the answer, and that turn's diff."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dsh_git import journal, sharing, tracking
from dsh_git.errors import DshGitError
from dsh_git.exports import Export
from dsh_git.host.conversation import Message
from dsh_git.journal import FilePatch, History, Selection
from dsh_git.review import log_edits
from dsh_git.review.transcripts import Overview, Transcript
from dsh_git.sessions import Session

_LONGEST_CALL = 120


def _shared_history(session: Session) -> History | None:
    """Never the private journal itself, which has ignored files: a brief goes into a pull request."""
    with suppress(DshGitError):
        if session.logs and session.is_tracked:
            document = sharing.plan_save(session, sharing.SaveOptions()).journal
            return journal.shared.history_in(session.project, session.id, document) if document else None
        return journal.shared.read(session.project, session.id, session.ref)
    return None


def with_diffs(overview: Overview, export: Export, session: Session) -> Overview:
    diffs: dict[int, list[FilePatch]] = {}
    history = _shared_history(session)
    for turn in sorted({entry.turn for entry in history.entries}) if history else ():
        assert history is not None
        patches = journal.diff(history, Selection(turns=(turn,)), session.project.rules)
        diffs[turn] = [patch for patch in patches if not tracking.is_cache(patch.path)]
    # The turns that a continuation inherited are in its ancestor's journal, not in its own.
    unknown = (session.origin.turns if session.origin else overview.inherited_turns) or 0
    partial = set()
    for turn, edit in log_edits.by_turn(export):
        if history is None or turn <= unknown:
            diffs.setdefault(turn, []).append(edit)
            partial.add(turn)
    shown = {
        turn: patches
        for turn, patches in sorted(diffs.items())
        if patches and turn <= overview.stats["turns"]
    }
    return replace(overview, diffs=shown, partial_turns=sorted(partial))


def _one_line(call: Message) -> Message:
    text = call.text.partition("\n")[0].partition(": ")[2] or call.text.partition("\n")[0]
    return replace(call, text=text[:_LONGEST_CALL] + "..." * (len(text) > _LONGEST_CALL))


def briefly(overview: Overview) -> Overview:
    """A subagent's work shows in its turn's diff, and its conversation is left out."""
    conversation = (overview.transcript or [])[0]
    kept = (message for message in conversation.messages if message.role in ("user", "assistant", "call"))
    messages = [_one_line(message) if message.role == "call" else message for message in kept]
    return replace(overview, transcript=[Transcript(conversation.id, messages)], is_brief=True)


def only_turns(overview: Overview, turns: Sequence[int]) -> Overview:
    conversation = (overview.transcript or [])[0]
    messages = [message for message in conversation.messages if message.turn in turns]
    diffs = {turn: patches for turn, patches in overview.diffs.items() if turn in turns}
    return replace(overview, transcript=[Transcript(conversation.id, messages)], diffs=diffs)
