"""Each turn's prompt, by which a person chooses a turn."""

from contextlib import suppress

from dsh_git import host
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.review import transcripts
from dsh_git.sessions import Session

_LONGEST = 100


def prompts(session: Session) -> dict[int, str]:
    """The start of each, redacted. A session with no log or export that can be read has none."""
    with suppress(DshGitError, OSError):
        return prompts_in(transcripts.newest_redacted(session).conversation)
    return {}


def prompts_in(log: Log) -> dict[int, str]:
    """A goal or a job may begin a turn, in which nobody typed. Then its first answer stands for it."""
    found: dict[int, tuple[tuple[bool, bool], str]] = {}
    for item in host.dialogue.items(log):
        if item.role in ("user", "assistant") and item.turn:
            rank = (item.role == "user", bool(item.text))
            if item.turn not in found or rank > found[item.turn][0]:
                found[item.turn] = rank, host.conversation.shortened(item.text, _LONGEST)
    return {turn: text for turn, (_, text) in sorted(found.items())}
