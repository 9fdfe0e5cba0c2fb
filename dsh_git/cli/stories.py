"""The story of a change, as text for one screen or as Markdown of a given size."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dsh_git import limits
from dsh_git.cli import markdown as marked
from dsh_git.host import conversation
from dsh_git.journal import FilePatch
from dsh_git.messages import _, ngettext
from dsh_git.review.stories import Story, StorySession, StoryTurn
from dsh_git.terminal import escape, one_line, short

_FILES_ON_SCREEN = 15
_SPANS_A_FILE = 8
_SHORTEST_TEXT = 200


@dataclass(frozen=True)
class _Room:
    """The characters that one diff and one message may have, and how many turns, sessions and files."""

    diff: int
    text: int
    rows: int


def _heading(story: Story) -> str:
    return _(
        "{sessions} behind {commits}",
        sessions=ngettext("{count} session", "{count} sessions", len(story.sessions)),
        commits=ngettext("{count} commit", "{count} commits", story.commits),
    )


def _absence(session: StorySession) -> str:
    return {
        "missing": _("not in this clone"),
        "sealed": _("sealed"),
        "private": _("private"),
        "retracted": _("retracted"),
        "unreadable": _("cannot be read"),
    }[str(session.absent)]


def _turn_heading(turn: StoryTurn) -> str:
    text = _("Turn {number} (withdrawn by a rewind)") if turn.is_withdrawn else _("Turn {number}")
    return text.format(number=turn.turn)


def _share_of_turns(session: StorySession) -> str:
    share = _("{shown} of {all} turns", shown=len(session.turns), all=session.turn_count)
    if not re.fullmatch(r"[\w-]+", session.continues):
        return share
    return f"{share}, " + _("continues {session}", session=short(session.continues))


def _size_of(diffs: list[FilePatch]) -> str:
    """Return the count of added and removed lines, or `*` if there are none."""
    rows = [row for diff in diffs for row in diff.patch.partition("\n@@")[2].split("\n")]
    added = sum(row.startswith("+") for row in rows)
    removed = sum(row.startswith("-") for row in rows)
    return f"+{added} -{removed}" if added or removed else "*"


def _spans(spans: list[tuple[int, int]]) -> str:
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in spans[:_SPANS_A_FILE]]
    if len(spans) > _SPANS_A_FILE:
        shown.append("...")
    return ", ".join(shown)


def _wrapped(label: str, words: str, length: int) -> str:
    line = one_line(conversation.shortened(words, length))
    return textwrap.fill(line, 100, initial_indent=f"    {label} ", subsequent_indent="      ")


def text(story: Story) -> Iterator[str]:
    yield f"{one_line(story.range)}: {_heading(story)}"
    for session in story.sessions:
        if session.absent:
            yield f"\n{short(session.id)}  ({_absence(session)})"
            continue
        facts = ", ".join(filter(None, (session.author, _share_of_turns(session))))
        yield "\n" + one_line(f"{short(session.id)}  {session.title}  ({facts})")
        for turn in session.turns:
            yield f"  {_turn_heading(turn)}"
            yield from filter(None, (_wrapped(">", turn.prompt, 280), _wrapped("<", turn.answer, 180)))
            if paths := list(dict.fromkeys(diff.path for diff in turn.diffs)):
                yield _wrapped(_size_of(turn.diffs), ", ".join(paths), 180)
    if story.unexplained:
        yield "\n" + _("Added lines that no session is known to have written:")
    for path, spans in list(story.unexplained.items())[:_FILES_ON_SCREEN]:
        yield f"  {one_line(path)}: {_spans(spans)}"
    if (more := len(story.unexplained) - _FILES_ON_SCREEN) > 0:
        yield "  " + ngettext("and {count} more file", "and {count} more files", more)


class _Page:
    """One attempt to write a story in some room. It counts what it has cut."""

    def __init__(self, room: _Room) -> None:
        self._room = room
        self._diffs_cut = 0
        self._texts_cut = 0
        self._rows_cut = 0

    def write(self, story: Story, size: int) -> str:
        parts = [f"## {_heading(story)}"]
        for session in story.sessions[: self._room.rows]:
            parts += self._session(session)
        self._rows_cut += max(0, len(story.sessions) - self._room.rows)
        self._rows_cut += max(0, len(story.unexplained) - self._room.rows)
        if files := list(story.unexplained.items())[: self._room.rows]:
            parts.append("### " + _("Added lines that no session is known to have written:").rstrip(":："))
            parts.append("\n".join(f"- {marked.inline(path)}: {_spans(spans)}" for path, spans in files))
        if self._diffs_cut or self._texts_cut or self._rows_cut:
            parts.append(self._what_was_cut(size))
        return escape("\n\n".join(parts))

    def _what_was_cut(self, size: int) -> str:
        counts = {
            _("diffs left out"): self._diffs_cut,
            _("messages shortened"): self._texts_cut,
            _("turns, sessions or files left out"): self._rows_cut,
        }
        what = ", ".join(f"{name} ({count})" for name, count in counts.items() if count)
        return _("Cut to fit {size}: {what}.", size=limits.describe(size), what=what)

    def _session(self, session: StorySession) -> Iterator[str]:
        name = marked.inline(short(session.id))
        if session.absent:
            yield f"### {name} ({_absence(session)})"
            return
        yield "### " + marked.as_typed(session.title or _("Untitled session"))
        yield ", ".join(filter(None, (name, marked.as_typed(session.author), _share_of_turns(session))))
        self._rows_cut += len(session.turns[self._room.rows :])
        for turn in session.turns[: self._room.rows]:
            yield f"#### {_turn_heading(turn)}"
            yield from self._message(_("User"), turn.prompt)
            yield from self._message(_("Assistant"), turn.answer)
            diffs = [diff for diff in turn.diffs if len(diff.patch) <= self._room.diff]
            self._diffs_cut += len(turn.diffs) - len(diffs)
            if diffs:
                patch = marked.fenced("".join(diff.patch for diff in diffs), "diff")
                yield marked.folded(f"{_('Changes')} {_size_of(diffs)}", patch)

    def _message(self, label: str, words: str) -> Iterator[str]:
        if len(words) > self._room.text:
            self._texts_cut += 1
            words = words[: self._room.text] + "..."
        if words:
            yield f"**{label}**\n\n{marked.fenced(words)}"


def _smaller(room: _Room) -> _Room:
    """Return the room for the next attempt.

    Diffs give way first, since the pull request has them too. Then long messages do, and then rows.
    """
    if room.diff:
        return replace(room, diff=room.diff // 2 if room.diff > _SHORTEST_TEXT else 0)
    if room.text > _SHORTEST_TEXT:
        return replace(room, text=room.text // 2)
    return replace(room, rows=room.rows * 3 // 4)


def markdown(story: Story, size: int) -> str:
    """Return at most `size` bytes, with its last line end."""
    rows = max([len(story.sessions), len(story.unexplained), *(len(one.turns) for one in story.sessions)])
    room = _Room(diff=size, text=size, rows=rows)
    while True:
        page = _Page(room).write(story, size)
        if len(page.encode()) < size or not room.rows:
            return page
        room = _smaller(room)
