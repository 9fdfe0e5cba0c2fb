"""What a reviewer wants of a session: each prompt, the answer, and that turn's diff."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dsh_git import track
from dsh_git.host.conversation import Message
from dsh_git.journal import FilePatch
from dsh_git.review.outlines import Outline, TurnChange
from dsh_git.review.transcripts import Overview, Transcript


def _is_worth_showing(change: TurnChange) -> bool:
    return bool(change.patch) and change.certain and not track.is_cache(change.name)


def with_diffs(overview: Overview, outline: Outline) -> Overview:
    """Return an overview with the diffs of its turns."""
    shown: list[TurnChange] = []
    for turn, changes in outline.changes.items():
        if turn <= overview.stats["turns"]:
            shown += filter(_is_worth_showing, changes)
    diffs: dict[int, list[FilePatch]] = {}
    for change in shown:
        diffs.setdefault(change.turn, []).append(FilePatch(change.name, change.patch))
    partial = sorted({change.turn for change in shown if change.is_partial})
    return replace(overview, diffs=diffs, partial_turns=partial)


def brief_messages(messages: Iterable[Message]) -> list[Message]:
    """Return the prompts, the answers, and one line for each tool call."""
    kept = (message for message in messages if message.role in ("user", "assistant", "call"))
    return [replace(message, text=message.subject) if message.role == "call" else message for message in kept]


def briefly(overview: Overview) -> Overview:
    """Return an overview as a brief. A subagent's talk is left out, and its work shows in its turn's diff."""
    conversation = (overview.transcript or [])[0]
    brief = Transcript(conversation.id, brief_messages(conversation.messages))
    return replace(overview, transcript=[brief], is_brief=True)


def only_turns(overview: Overview, turns: Sequence[int]) -> Overview:
    """Return an overview with only these turns of the conversation, and no subagent."""
    conversation = (overview.transcript or [])[0]
    messages = [message for message in conversation.messages if message.turn in turns]
    diffs = {turn: patches for turn, patches in overview.diffs.items() if turn in turns}
    return replace(overview, transcript=[Transcript(conversation.id, messages)], diffs=diffs)
