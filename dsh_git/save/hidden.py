"""All that the next save of a session must hide. It lives in memory alone."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.host.hidden_turns import Turns
from dsh_git.privacy import Passage
from dsh_git.redaction import Placeholder, placeholders, strength
from dsh_git.save import taken_out_text, text_diff
from dsh_git.save.record import Place
from dsh_git.save.taken_out_text import Matcher
from dsh_git.save.text_diff import Hunk
from dsh_git.save.text_pairs import Twin

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_SHORTEST_ANYWHERE = 20  # A shorter text, such as "ok", is replaced only in the turn where it was.


class Edits(Enum):
    """What to make of a difference that no placeholder or note explains."""

    IGNORE = auto()
    KEEP_WORDING = auto()  # The other text is the author's own log, so the saved one is their wording.
    ONLY_HIDE = auto()  # The other text was shared too, and may be the later one.


class HidingCause(Enum):
    SECRET = auto()
    PRIVATE = auto()
    EDIT = auto()


class Replacement(NamedTuple):
    """What became of a span of a text, and why. `value` is the secret, if it was one."""

    hunk: Hunk
    why: HidingCause
    value: str = ""


@dataclass(repr=False)
class Hidden:
    """All that a save must hide.

    `secrets` and `taken_out` go wherever they stand. `turns` and `subagents` are by a log's id.

    `unplaced_secrets` have no placeholder yet, since all that held them was left out. `lost_places` are of
    texts taken out whose log or journal is not here, and `lost_originals` have taken out such texts.

    `texts` has what became of single texts, which no rule may find again: a note for a file that is gone,
    a password that is also a word, the author's own wording. Its key is a text, and a turn if that is short.
    """

    secrets: dict[str, Placeholder] = field(default_factory=dict)
    unplaced_secrets: set[str] = field(default_factory=set)
    taken_out: list[str] = field(default_factory=list)
    texts: dict[tuple[str, int | None], list[Replacement]] = field(default_factory=dict)
    turns: dict[str, Turns] = field(default_factory=dict)
    subagents: set[str] = field(default_factory=set)
    private_files: set[str] = field(default_factory=set)
    lost_places: list[Place] = field(default_factory=list)
    lost_originals: set[str] = field(default_factory=set)

    # Adding to it

    def add(self, other: "Hidden") -> None:
        self.add_secrets(other.secrets)
        self.unplaced_secrets |= other.unplaced_secrets
        self.take_out(other.taken_out)
        for key, replacements in other.texts.items():
            self.texts.setdefault(key, []).extend(replacements)
        for log_id, turns in other.turns.items():
            self.add_turns(log_id, turns)
        self.subagents |= other.subagents
        self.private_files |= other.private_files
        self.lost_originals |= other.lost_originals

    def add_secrets(self, secrets: dict[str, Placeholder]) -> None:
        """Add secrets. A value keeps its number, unless another save gave that to something else."""
        taken = {placeholder.number for placeholder in self.secrets.values()}
        highest = max([0, *taken, *(placeholder.number for placeholder in secrets.values())])
        renamed = {old: self.secrets[value] for value, old in secrets.items() if value in self.secrets}
        for value, old in secrets.items():
            if old not in renamed and old.number in taken:
                highest += 1
                renamed[old] = Placeholder(old.kind, highest)
            self.secrets.setdefault(value, renamed.get(old, old))

    def take_out(self, texts: Iterable[str]) -> None:
        known = {text.casefold() for text in self.taken_out}
        for text in texts:
            if text.casefold() not in known:
                known.add(text.casefold())
                self.taken_out.append(text)

    def add_turns(self, log_id: str, turns: Turns) -> None:
        """Add hidden turns. Of one that is hidden already, no more is kept than before."""
        for turn, kept in turns.items():
            own = self.turns.setdefault(log_id, {})
            own[turn] = min(kept, own.get(turn, kept))

    def learn_from(self, twins: Iterable[Twin], edits: Edits) -> None:
        """Take in what saved texts hide of their twins."""
        secrets: dict[str, Placeholder] = {}
        removed: list[str] = []
        for twin in dict.fromkeys(twins):
            extra_notes = host.notes.count_private(twin.saved) - host.notes.count_private(twin.shown)
            if extra_notes > 0:
                self._learn_note(twin)
            elif extra_notes == 0:
                for hunk in text_diff.hunks(twin.shown, twin.saved):
                    self._learn_hunk(twin, hunk, edits, secrets, removed)
        self.add_secrets(_without_fragments(secrets))
        self._take_out_new(removed)

    def _replace(self, twin: Twin, replacement: Replacement) -> None:
        turn = twin.turn if len(twin.shown) < _SHORTEST_ANYWHERE else None
        self.texts.setdefault((twin.shown, turn), []).append(replacement)

    def _learn_note(self, twin: Twin) -> None:
        """Take in a text that a note of something private has replaced."""
        self._replace(twin, Replacement(Hunk(0, len(twin.shown), twin.saved), HidingCause.PRIVATE))
        self.private_files |= host.notes.files_named_in(twin.saved)
        shown = host.calls.parse_arguments(twin.shown).get("command")
        saved = host.calls.parse_arguments(twin.saved).get("command")
        if isinstance(shown, str) and isinstance(saved, str) and shown != saved:  # It is a job's label too.
            whole_command = Replacement(Hunk(0, len(shown), saved), HidingCause.PRIVATE)
            self._replace(Twin(shown, saved, twin.turn), whole_command)

    def _learn_hunk(
        self, twin: Twin, hunk: Hunk, edits: Edits, secrets: dict[str, Placeholder], removed: list[str]
    ) -> None:
        """Take in one difference. What it shows to be secret or removed goes into `secrets` or `removed`."""
        value = _as_read(twin.shown, hunk)
        if _PLACEHOLDER.fullmatch(value):
            return  # Only an option or the policy brings something back.
        mark = _PLACEHOLDER.fullmatch(hunk.stand_in.strip('"'))
        if mark and mark[1] != placeholders.HIDDEN:
            secrets.setdefault(value, Placeholder(mark[1], int(mark[2])))
            if not strength.is_strong(value):
                self._replace(twin, Replacement(hunk, HidingCause.SECRET, value))
        elif mark:
            removed += taken_out_text.pieces_of(value)
        elif edits is not Edits.IGNORE:
            is_kept = value.casefold() in hunk.stand_in.casefold()
            if not is_kept:
                taken_out = _as_read(twin.shown, _widened(twin.shown, hunk))
                removed += filter(taken_out_text.is_telling, taken_out_text.pieces_of(taken_out))
            if edits is Edits.KEEP_WORDING:
                self._replace(twin, Replacement(hunk, HidingCause.EDIT))

    def _take_out_new(self, texts: list[str]) -> None:
        """Take these out, but no other spelling or piece of what is out already."""
        known = Matcher(self.taken_out)
        whole = "\n".join(self.taken_out).casefold()
        new = (text for text in dict.fromkeys(texts) if text.casefold() not in whole)
        self.take_out(text for text in new if not known.found_in(text))

    # Taking from it, as only the author may

    def drop_replacements(self, why: HidingCause) -> None:
        kept = {key: [one for one in found if one.why is not why] for key, found in self.texts.items()}
        self.texts = {key: found for key, found in kept.items() if found}

    def reveal_secrets(self, values: set[str]) -> int:
        """Forget these values. Returns how many of them had a placeholder."""
        self.unplaced_secrets -= values
        return sum(self.secrets.pop(value, None) is not None for value in values)

    # Reading it

    def has(self, why: HidingCause) -> bool:
        return any(one.why is why for found in self.texts.values() for one in found)

    @property
    def has_taken_out(self) -> bool:
        """Tell whether the author has taken anything out."""
        return bool(self.taken_out or self.turns or self.subagents) or self.has(HidingCause.EDIT)

    def private_texts(self) -> list[str]:
        return [
            text
            for (text, _), found in self.texts.items()
            if any(one.why is HidingCause.PRIVATE for one in found)
        ]

    def private_lines(self) -> list[Passage]:
        """Return the lines that a note took the place of, in texts that kept their other lines."""
        found = []
        for (text, _), replacements in self.texts.items():
            for replacement in replacements:
                if replacement.why is HidingCause.PRIVATE:
                    found += _lines_under_notes(text, replacement.hunk.stand_in)
        return found

    def replace_texts(self, log: Log) -> None:
        """Make each single text of a log what it became."""
        new_texts = {key: self._replaced(key[0], found) for key, found in self.texts.items()}

        def replace(text: str, turn: int | None = None) -> str:
            return new_texts.get((text, turn), new_texts.get((text, None), text))

        if new_texts:
            host.texts.change_each(log.header, replace)
            host.texts.rewrite(log.events, replace, only=[text for text, _ in new_texts])

    def _replaced(self, text: str, replacements: list[Replacement]) -> str:
        hunks = []
        for hunk, why, value in replacements:
            if why is not HidingCause.SECRET:
                hunks.append(hunk)
            elif value in self.secrets:
                stand_in = _PLACEHOLDER.sub(str(self.secrets[value]), hunk.stand_in)
                hunks.append(hunk._replace(stand_in=stand_in))
        return text_diff.apply(text, hunks)


def _lines_under_notes(text: str, saved: str) -> list[Passage]:
    pieces = host.notes.split_at_notes(saved)
    kept = pieces[::2]
    has_notes_and_text = len(pieces) > 1 and "".join(kept).strip()
    if not has_notes_and_text or host.texts.is_json(text):
        return []
    origin = min(host.notes.files_named_in(saved))
    return [Passage(line, origin) for line in text_diff.lines_lacking(text, kept)]


def _as_read(text: str, hunk: Hunk) -> str:
    """Return what a hunk covers. In JSON, that is without its escapes."""
    value = text[hunk.start : hunk.end]
    if "\\" not in value or not host.texts.is_json(text):
        return value
    try:
        return str(json.loads(f'"{value}"'))
    except ValueError:
        return value


def _widened(text: str, hunk: Hunk) -> Hunk:
    """Widen a hunk of one Chinese character, which is too little to look for, by the one before it."""
    is_one_ideograph = hunk.end - hunk.start == 1 and text[hunk.start] >= "\u3040"
    if not is_one_ideograph or not hunk.start:
        return hunk
    before = text[hunk.start - 1]
    if before >= "\u3040" and before.isalpha():
        return hunk._replace(start=hunk.start - 1)
    return hunk


def _without_fragments(secrets: dict[str, Placeholder]) -> dict[str, Placeholder]:
    """Leave out a piece of a secret, as a cut title has. The whole value finds it again."""
    values: dict[Placeholder, list[str]] = {}
    for value, placeholder in secrets.items():
        values.setdefault(placeholder, []).append(value)
    return {
        value: placeholder
        for value, placeholder in secrets.items()
        if not any(value != other and other.startswith(value) for other in values[placeholder])
    }
