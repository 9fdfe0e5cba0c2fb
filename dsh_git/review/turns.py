"""Each turn's prompt, by which a person chooses a turn."""

from contextlib import suppress

from dsh_git import host
from dsh_git.errors import DshGitError
from dsh_git.review import transcripts
from dsh_git.sessions import Session

_LONGEST = 100


def prompts(session: Session) -> dict[int, str]:
    """The start of each, redacted. A session with no log or export that can be read has none."""
    with suppress(DshGitError, OSError):
        export = transcripts.newest_redacted(session)
        # A goal or a job may begin a turn, in which nobody typed.
        items = host.dialogue.items(export.conversation)
        said = [item for item in reversed(list(items)) if item.role in ("user", "assistant") and item.turn]
        said.sort(key=lambda item: (item.role == "user", bool(item.text)))
        firsts = {item.turn: " ".join(item.text[: 10 * _LONGEST].split()) for item in said}
        return {
            turn: text[:_LONGEST] + "..." * (len(text) > _LONGEST) for turn, text in sorted(firsts.items())
        }
    return {}
