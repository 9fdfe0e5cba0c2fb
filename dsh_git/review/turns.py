"""Each turn's prompt, by which a person chooses a turn."""

from contextlib import suppress

from dsh_git import exports, host, sharing
from dsh_git.errors import DshGitError
from dsh_git.sessions import Session

_LONGEST = 100


def prompts(session: Session) -> dict[int, str]:
    """The start of each, redacted. A session with no log or export that can be read has none."""
    with suppress(DshGitError, OSError):
        if session.logs:
            export = sharing.plan_save(session, sharing.SaveOptions(with_journal=False)).export
        elif session.export:
            exports.scrub(export := session.export.read(), session.project.rules)
        else:
            return {}
        typed = (item for item in host.dialogue.items(export.conversation) if item.role == "user")
        firsts = {item.turn: " ".join(item.text[: 10 * _LONGEST].split()) for item in reversed(list(typed))}
        return {
            turn: text[:_LONGEST] + "..." * (len(text) > _LONGEST) for turn, text in sorted(firsts.items())
        }
    return {}
