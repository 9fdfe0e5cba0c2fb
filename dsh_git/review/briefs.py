"""What a reviewer wants of a session: each prompt, the answer, and that turn's diff."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dsh_git import track
from dsh_git.host.conversation import Message
from dsh_git.journal import FilePatch
from dsh_git.review.outlines import Outline
from dsh_git.review.transcripts import Overview, Transcript


def with_diffs(overview: Overview, outline: Outline) -> Overview:
    shown = [
        change
        for turn, changes in outline.changes.items()
        for change in changes
        if change.patch and change.certain and not track.is_cache(change.name)
        if turn <= overview.stats["turns"]
    ]
    diffs: dict[int, list[FilePatch]] = {}
    for change in shown:
        diffs.setdefault(change.turn, []).append(FilePatch(change.name, change.patch))
    partial = sorted({change.turn for change in shown if change.is_partial})
    return replace(overview, diffs=diffs, partial_turns=partial)


def brief_messages(messages: Iterable[Message]) -> list[Message]:
    """A tool call gets one line."""
    kept = (message for message in messages if message.role in ("user", "assistant", "call"))
    return [replace(message, text=message.subject) if message.role == "call" else message for message in kept]


def briefly(overview: Overview) -> Overview:
    """A subagent's work shows in its turn's diff, and its conversation is left out."""
    conversation = (overview.transcript or [])[0]
    brief = Transcript(conversation.id, brief_messages(conversation.messages))
    return replace(overview, transcript=[brief], is_brief=True)


def only_turns(overview: Overview, turns: Sequence[int]) -> Overview:
    conversation = (overview.transcript or [])[0]
    messages = [message for message in conversation.messages if message.turn in turns]
    diffs = {turn: patches for turn, patches in overview.diffs.items() if turn in turns}
    return replace(overview, transcript=[Transcript(conversation.id, messages)], diffs=diffs)
