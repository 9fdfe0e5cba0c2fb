"""Each turn's prompt, by which a person knows a turn."""

from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import host, redaction
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.review import transcripts
from dsh_git.review.reading_cache import remembered
from dsh_git.sessions import Session

_LONGEST = 100


@dataclass(frozen=True)
class Prompts:
    """A session's title, and by turn the start of each prompt and all that was `typed`. It is redacted."""

    title: str = ""
    starts: dict[int, str] = field(default_factory=dict)
    typed: dict[int, str] = field(default_factory=dict)


def prompts_of(session: Session) -> Prompts:
    """A session with no log or export that can be read has none."""
    with suppress(DshGitError, OSError):
        kept = remembered(session, "prompts", list[tuple[int, str, str]], lambda: _read(session))
        starts = {turn: start for turn, start, _ in kept}
        return Prompts(session.title, starts, {turn: typed for turn, _, typed in kept})
    return Prompts()


def prompts(session: Session) -> dict[int, str]:
    return prompts_of(session).starts


def _read(session: Session) -> list[tuple[int, str, str]]:
    log = _without_secrets_in_prompts(session)
    typed: dict[int, str] = {}
    for item in host.dialogue.items(log):
        if item.role == "user":
            typed.setdefault(item.turn, item.text)
    return [(turn, start, typed.get(turn, "")) for turn, start in prompts_in(log).items()]


def _without_secrets_in_prompts(session: Session) -> Log:
    """A save of ours has been through the whole session, so only what was said needs another look."""
    saved = session.export.inner_summary() if session.export else None
    own = session.log_summary
    if not (session.export and saved and saved.redacted_by_us) or (own and own.events > saved.events):
        return transcripts.newest_redacted(session).conversation
    log = session.export.read().conversation
    said = list(log.events.select("user/message", "assistant/message"))
    rules = session.project.rules_for_names
    redaction.mask([event["data"] for event in said], rules)
    log.events.replace({event["seq"]: event for event in said})
    return log


def prompts_in(log: Log) -> dict[int, str]:
    """A goal or a job may begin a turn, in which nobody typed. Then its first answer stands for it."""
    found: dict[int, tuple[tuple[bool, bool], str]] = {}
    for item in host.dialogue.items(log):
        if item.role in ("user", "assistant") and item.turn:
            rank = (item.role == "user", bool(item.text))
            if item.turn not in found or rank > found[item.turn][0]:
                found[item.turn] = rank, host.conversation.shortened(item.text, _LONGEST)
    return {turn: text for turn, (_, text) in sorted(found.items())}
