"""What a save hid stays hidden, though a secret has since left `.env` or a private file is gone.

Nothing records what that was. It is found again by comparing the export with a log that shows it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from dsh_git import exports, host
from dsh_git.eventlog import Log
from dsh_git.exports import Export, Scrubbed
from dsh_git.jsontext import Json
from dsh_git.redaction import Rules, placeholders, strength
from dsh_git.sharing import withholding

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_LONGEST_VALUE = 4096
_MAY_STEER_THE_HOST = re.compile(r"[a-z/-]{0,40}")  # Such as a type or a role.

Pair = tuple[Log, Log]  # A log as it was exported, and the same log with more to show.


def hidden_in(redacted: str, plain: str) -> list[str]:
    """What `plain` has where `redacted` has placeholders, if they are otherwise the same."""
    first, *pieces = _PLACEHOLDER.split(redacted)[::3]
    if not pieces or not plain.startswith(first) or not plain.endswith(pieces[-1]):
        return []
    values, position, end = [], len(first), len(plain) - len(pieces[-1])
    for piece in pieces[:-1]:
        if (found := plain.find(piece, position + 1, end)) < 0:
            return []
        values.append(plain[position:found])
        position = found + len(piece)
    values.append(plain[position:end])
    if not all(0 < len(value) <= _LONGEST_VALUE and "\n" not in value for value in values):
        return []
    return [value for value in values if not _PLACEHOLDER.search(value)]


def pairs(earlier: Export, logs: Iterable[Log]) -> list[Pair]:
    """Between two formats, events do not correspond."""
    now = {(log.id, log.format): log for log in logs}
    return [(log, twin) for log in earlier.logs if (twin := now.get((log.id, log.format)))]


def _differing_strings(before: Json, after: Json) -> Iterator[tuple[str, str]]:
    if isinstance(before, str) and isinstance(after, str) and before != after:
        yield before, after
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() & after.keys():
            yield from _differing_strings(before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=False):
            yield from _differing_strings(*pair)


def _differences(old: Log, new: Log, mark: str) -> Iterator[tuple[str, str]]:
    """Each string of the old log that has the mark, with the other that the new one has in its place."""
    lines, spelled = enumerate(zip(old.events.lines(), new.events.lines(), strict=False)), mark.encode()
    seqs = {seq for seq, (before, after) in lines if before != after and spelled in before}
    before, after = (host.streams.joined_events(log.events, seqs) for log in (old, new))
    for seq in sorted(seqs):
        if all(before[seq][key] == after[seq][key] for key in ("type", "time")):
            yield from (texts for texts in _differing_strings(before[seq], after[seq]) if mark in texts[0])


@dataclass
class Hidden:
    """`values` had placeholders. The others give, for a whole text, what stood in its place.

    `words` has the texts with a weak value, which the rules leave alone once a turn uses it as a word.
    """

    values: set[str] = field(default_factory=set, repr=False)
    words: dict[str, str] = field(default_factory=dict, repr=False)
    notes: dict[str, str] = field(default_factory=dict, repr=False)

    def learn_values(self, compared: Iterable[Pair], rules: Rules) -> "Hidden":
        for before, after in (texts for pair in compared for texts in _differences(*pair, "[REDACTED:")):
            self.values |= (values := {*hidden_in(before, after)} - {*rules.policy.allow})
            if not all(map(strength.is_strong, values)) and not _MAY_STEER_THE_HOST.fullmatch(after):
                self.words[after] = before
        return self

    def learn_notes(self, compared: Iterable[Pair]) -> "Hidden":
        mark = withholding.NOTE_START
        for before, after in (texts for pair in compared for texts in _differences(*pair, mark)):
            if before.count(mark) > after.count(mark) and not _MAY_STEER_THE_HOST.fullmatch(after):
                self.notes[after] = before
        return self


def put_back(texts: dict[str, str], export: Export) -> set[str]:
    """Replace each text wherever it stands. Returns the files that the new texts name as withheld."""
    used = {text for log in export.logs for text in withholding.replace_copies(log.events, texts)}
    return {name for text in used for name in withholding.names_in(text)}


def keep_hidden(earlier: Export, fresh: Export, rules: Rules, scrubbed: Scrubbed) -> None:
    """Hide again what the fresh export's scrub has left of the earlier one's secrets."""
    compared = pairs(earlier, fresh.logs)
    if values := Hidden().learn_values(compared, rules).values:
        scrubbed.add(exports.scrub(fresh, replace(rules, known=rules.known | values), quiet=scrubbed.quiet))
        put_back(Hidden().learn_values(compared, rules).words, fresh)
