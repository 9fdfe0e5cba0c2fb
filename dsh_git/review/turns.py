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
    """Return a session's prompts. One with no log or export that can be read has none."""
    with suppress(DshGitError, OSError):  # Prompts only label turns, which are still listed by number.
        kept = remembered(session, "prompts", list[tuple[int, str, str]], lambda: _read(session))
        starts = {turn: start for turn, start, _ in kept}
        typed = {turn: text for turn, _, text in kept}
        return Prompts(title=session.title, starts=starts, typed=typed)
    return Prompts()


def prompts(session: Session) -> dict[int, str]:
    """Return by turn the start of each prompt."""
    return prompts_of(session).starts


def _read(session: Session) -> list[tuple[int, str, str]]:
    """Return each turn's number, the start of its prompt, and all that was typed."""
    log = _without_secrets_in_prompts(session)
    typed: dict[int, str] = {}
    for item in host.dialogue.items(log):
        if item.role == "user":
            typed.setdefault(item.turn, item.text)
    return [(turn, start, typed.get(turn, "")) for turn, start in prompts_in(log).items()]


def _has_current_save_of_ours(session: Session) -> bool:
    """Tell whether we redacted a session's export, and its log has no later events."""
    saved = session.export.inner_summary() if session.export else None
    own = session.log_summary
    if not saved or not saved.redacted_by_us:
        return False
    return not own or own.events <= saved.events


def _without_secrets_in_prompts(session: Session) -> Log:
    """Return a session's conversation, with at least what was said redacted.

    A save of ours has been through the whole session, so only what was said needs another look.
    """
    if not _has_current_save_of_ours(session):
        return transcripts.newest_redacted(session).conversation
    assert session.export is not None
    log = session.export.read().conversation
    said = list(log.events.select("user/message", "assistant/message"))
    rules = session.project.rules_for_names
    redaction.mask([event["data"] for event in said], rules)  # It changes them in place.
    log.events.replace({event["seq"]: event for event in said})
    return log


def prompts_in(log: Log) -> dict[int, str]:
    """Return by turn the start of each prompt in a log.

    A goal or a job may begin a turn, in which nobody typed. Then its first answer stands for it.
    """
    found: dict[int, tuple[tuple[bool, bool], str]] = {}
    for item in host.dialogue.items(log):
        if item.role in ("user", "assistant") and item.turn:
            rank = (item.role == "user", bool(item.text))
            if item.turn not in found or rank > found[item.turn][0]:
                found[item.turn] = rank, host.conversation.shortened(item.text, _LONGEST)
    return {turn: text for turn, (_, text) in sorted(found.items())}
