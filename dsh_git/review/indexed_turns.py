"""What the search index holds of each turn: what was said, run and changed in it."""

from contextlib import suppress

from dsh_git import exports, host, journal, redaction, track
from dsh_git.errors import DshGitError
from dsh_git.exports import Export
from dsh_git.host.dialogue import CallPart, Item
from dsh_git.journal import Entry, History
from dsh_git.review import log_edits
from dsh_git.review.search_index import Turn
from dsh_git.sessions import Session


def turns_of(session: Session, export: Export, *, is_shared: bool) -> list[Turn]:
    """Return the turns of a redacted export, but for those that are found under an earlier one."""
    paths = _changed_paths(session, export, is_shared=is_shared)
    said: dict[int, dict[str, list[str]]] = {}
    times: dict[int, float] = {}
    for item in host.dialogue.items(export.conversation):
        times.setdefault(item.turn, item.time / 1000)
        texts = said.setdefault(item.turn, {"user": [], "assistant": [], "commands": []})
        if item.role in texts:
            texts[item.role].append(item.text)
        texts["commands"] += _commands_in(item)
    delegated = _said_by_subagents(export)
    inherited = min(exports.Summary.of(export.head).inherited_turns or 0, earlier_turns(session))
    return [
        Turn(
            turn=turn,
            time=times[turn],
            prompt="\n".join(texts["user"]),
            answer="\n".join(texts["assistant"]),
            commands="\n".join(texts["commands"]),
            paths=sorted(paths.get(turn, ())),
            delegated="\n".join(delegated.get(turn, ())),
        )
        for turn, texts in said.items()
        if not 0 < turn <= inherited
    ]


def earlier_turns(session: Session) -> int:
    """Count the turns of the export that it continues, under which they are found with their own author."""
    earlier = session.catalog.summaries.get(session.link.continues)
    if not earlier or session.catalog.session(earlier.id).is_retracted:
        return 0
    return earlier.turns


def _commands_in(item: Item) -> list[str]:
    """Return the commands that an item's calls run, and the prompts that they give to subagents."""
    found = []
    for part in item.parts:
        if isinstance(part, CallPart):
            arguments = host.calls.parse_arguments(part.arguments)
            found += [arguments[key] for key in ("command", "prompt") if isinstance(arguments.get(key), str)]
    return found


def _said_by_subagents(export: Export) -> dict[int, list[str]]:
    """Return their words by the turn of the conversation in which they said them."""
    found: dict[int, list[str]] = {}
    turn_at = host.dialogue.turn_at(export.conversation)
    for log in export.subagents:
        first = host.conversation.inherited_events(log)
        for item in host.dialogue.items(log):
            if item.role == "assistant" and item.seq >= first and item.text:
                found.setdefault(turn_at(item.time), []).append(item.text)
    return found


def _changed_paths(session: Session, export: Export, *, is_shared: bool) -> dict[int, set[str]]:
    """Return by turn the paths that the log's edits and the journal name, redacted."""
    found: dict[int, set[str]] = {}
    for turn, edit in log_edits.by_turn(export):
        found.setdefault(turn, set()).add(edit.path)
    with suppress(DshGitError):  # Without its journal, a turn is still found by its words and its edits.
        entries = _certain_file_changes(_history(session, is_shared=is_shared))
        paths = redaction.mask([entry.path for entry in entries], session.project.rules) if entries else []
        for entry, path in zip(entries, paths, strict=True):
            if not track.is_cache(path):
                found.setdefault(entry.turn, set()).add(path)
    return found


def _history(session: Session, *, is_shared: bool) -> History | None:
    if is_shared:
        ref = session.catalog.session_refs.get(session.ref_key)
        return journal.shared.read(session.project, session.id, ref) if ref else None
    own = journal.private.read(session.project, session.id)
    return own.joined() if own else None


def _certain_file_changes(history: History | None) -> list[Entry]:
    if not history:
        return []
    return [entry for entry in history.entries if entry.certain and entry.change and entry.change.contents]
