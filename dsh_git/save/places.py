"""Noting where a hidden text stands on this machine, and reading it from there again."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from dsh_git import host, journal
from dsh_git.eventlog import Log
from dsh_git.journal import History
from dsh_git.jsontext import Object
from dsh_git.save import text_pairs
from dsh_git.save.host_logs import HostLogs
from dsh_git.save.record import HEADER, Place

_JOURNAL = ""


def _parts(event: Object) -> list[str]:
    return [part for text in host.texts.by_path(event).values() for part in host.texts.plain_parts(text)]


def _place_of_event(log_id: str, log_format: int, event: int | str) -> Place:
    return Place(log=log_id, log_format=log_format, event=event, text=0, line=0, before=0, after=0)


class Sources:
    """What a session's saves are made from: its logs, and the patches of its private journal."""

    def __init__(self, logs: HostLogs, history: History | None) -> None:
        self.logs = logs
        self.history = history
        self._places_read: dict[str, Place] = {}

    @cached_property
    def changes(self) -> dict[str, list[str]]:
        """Return each change's name and patch, under a name that no other clone's journal gives to one."""
        if not self.history:
            return {}
        entries = self.history.entries
        in_files = [entry for entry in entries if entry.change and entry.resource.IS_IN_FILES]
        patches = {entry.key: patch for entry, patch in journal.hunks_by_entry(self.history, in_files)}
        return {
            f"{entry.key}@{int(entry.time)}": [
                entry.resource.name,
                patches.get(entry.key, b"").decode(errors="replace"),
            ]
            for entry in entries
        }

    def patches(self) -> Iterator[str]:
        yield from (patch for _, patch in self.changes.values())

    def everything(self, logs: list[Log]) -> Iterator[tuple[Place, list[str]]]:
        """Yield the texts of each header, event and change, with a place that names it."""
        for log in logs:
            yield _place_of_event(log.id, log.format, HEADER), _parts(log.header)
            for event in host.streams.joined(log.events):
                yield _place_of_event(log.id, log.format, event["seq"]), _parts(event)
        for name, texts in self.changes.items():
            yield _place_of_event(_JOURNAL, 0, name), texts

    def find(self, texts: Iterable[str], logs: list[Log]) -> dict[str, Place]:
        """Find the first place of each text that has one, in these logs or else in the journal."""
        lengths = {(log.id, log.format): len(log.events) for log in logs}
        found = {
            text: place
            for text, place in self._places_read.items()
            if isinstance(place.event, int)
            and place.event < lengths.get((place.log, place.log_format), HEADER)
        }
        waiting = set(texts) - found.keys()
        if not waiting:
            return found
        for where, parts in self.everything(logs):
            whole = "\n".join(parts)
            for text in [text for text in waiting if text in whole]:
                if place := _place_among(parts, text, where):
                    found[text] = place
                    waiting.remove(text)
            if not waiting:
                break
        return found

    def read(self, places: list[Place], saved: list[Log]) -> dict[Place, str]:
        """Read the texts that are still there. `saved` are the logs of the save that noted these places."""
        events_by_log: dict[tuple[str, int], set[int | str]] = {}
        for place in places:
            events_by_log.setdefault((place.log, place.log_format), set()).add(place.event)
        parts_by_event: dict[tuple[str, int, int | str], list[str]] = {}
        for (log_id, log_format), events in events_by_log.items():
            for event, parts in self._texts_at(log_id, log_format, events, saved):
                parts_by_event[log_id, log_format, event] = parts
        texts = {}
        for place in places:
            parts = parts_by_event.get((place.log, place.log_format, place.event), [])
            lines = parts[place.text].split("\n") if place.text < len(parts) else []
            line = lines[place.line] if place.line < len(lines) else ""
            if place.before + place.after < len(line):
                texts[place] = line[place.before : len(line) - place.after]
        return texts

    def read_own(self, places: list[Place], saved: list[Log]) -> dict[Place, str]:
        """Read places that this machine noted, and spare `find` the search for those texts."""
        parted = []
        for log in saved:
            own = self.logs.in_format(log.id, log.format)
            if own and not text_pairs.lines_up(log, own):
                parted.append(log)
        texts = self.read(places, parted)
        self._places_read |= {text: place for place, text in texts.items()}
        return texts

    def _texts_at(
        self, log_id: str, log_format: int, events: set[int | str], saved: list[Log]
    ) -> Iterator[tuple[int | str, list[str]]]:
        """Yield the texts of these events, as far as the log here agrees with the `saved` one."""
        if log_id == _JOURNAL:
            yield from self.changes.items()
            return
        if not (log := self.logs.in_format(log_id, log_format)):
            return
        yield HEADER, _parts(log.header)
        length = min(
            (text_pairs.common_length(one, log) for one in saved if text_pairs.are_one_log(one, log)),
            default=len(log.events),
        )
        seqs = {seq for seq in events if isinstance(seq, int) and 0 <= seq < length}
        for event in host.streams.joined(event for event in log.events.near(seqs) if event["seq"] < length):
            if event["seq"] in seqs:
                yield event["seq"], _parts(event)


def _place_among(parts: list[str], text: str, where: Place) -> Place | None:
    """Return the first place of a text among those of the event that `where` names."""
    for number, part in enumerate(parts):
        if text not in part:
            continue
        for line_number, line in enumerate(part.split("\n")):
            if (start := line.find(text)) >= 0:
                return Place(
                    log=where.log,
                    log_format=where.log_format,
                    event=where.event,
                    text=number,
                    line=line_number,
                    before=start,
                    after=len(line) - start - len(text),
                )
    return None
