"""Every distinct text in a document, each reading of it, and which text each was read from."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from dsh_git import limits
from dsh_git.config import TeamRule
from dsh_git.errors import InvalidDataError
from dsh_git.jsontext import Json
from dsh_git.patterns import linear
from dsh_git.redaction import (
    blocks,
    dumps,
    frames,
    names,
    placeholders,
    readings,
    sites,
    values,
    views,
)
from dsh_git.redaction.batch import TextBatch
from dsh_git.redaction.readings import Key, Packed, Reading, key_of

_SHORTEST = 4
_DISGUISE_LAYERS = 3
_JSON_LAYERS = 4
_FRAME_LAYERS = 3
# The values of these keys steer the host. Replacing a word in them would break the log.
_STRUCTURAL = frozenset(
    ("type", "kind", "role", "target", "mode", "status", "surfaceOp", "provider", "origin")
)


_ENCODINGS = {views.BASE64_TRIGGER: views.encoded_at, dumps.TRIGGER: dumps.encoded_at}

_trigger = cache(linear)


class _Opened(NamedTuple):
    """A text that spells JSON."""

    name: Key
    layers: tuple[int, int]
    text: bytes


class Corpus:
    """One process's reader. It runs our own rules over each distinct text once."""

    def __init__(self, team_rules: Sequence[TeamRule]) -> None:
        self._team_rules = team_rules
        self._reading = Reading()
        self._seen_members: set[tuple[str, str]] = set()
        self._seen: set[tuple[Key, bool, bool, bool]] = set()
        self._pending: dict[Key, bytes] = {}
        self._depth_of_encoding: dict[Key, int] = {}
        self.pending_bytes = 0

    def add(self, value: Json) -> None:
        """Take in every name and string of a JSON value."""
        self._walk(value, "")

    def _walk(self, value: Json, key: str) -> None:
        seen = self._seen_members
        known_names = self._reading.names
        if type(value) is dict:
            if "value" in value:
                self._add_named_value(value)
            for name, item in value.items():
                if name not in known_names:
                    known_names.add(name)
                    self._add_key(name)
                kind = type(item)
                if kind is str:
                    member = (name, item)
                    if member not in seen:
                        seen.add(member)
                        self._add_member(name, item)
                elif kind is dict or kind is list:
                    self._walk(item, name)
                elif kind is int and name in self._reading.password_names:
                    self._add_member(name, str(item))
        elif type(value) is list:
            for item in value:
                if item and type(item) is not int:
                    self._walk(item, key)
            self._add_command_line(value)
        elif type(value) is str:
            self._add_member(key, value)

    def _add_key(self, name: str) -> None:
        self._add_text(views.to_bytes(name))
        if views.is_secret_like(name) and names.sensitivity(name) is names.Sensitivity.PASSWORD:
            self._reading.password_names.add(name)

    def _add_member(self, key: str, value: str) -> None:
        text = views.to_bytes(value)
        self._add_text(text)
        if key in _STRUCTURAL:
            self._reading.structural_values.add(value)
        if views.is_secret_like(key):
            self._add_text(views.labelled(key, text)[0])

    def _add_named_value(self, members: dict[str, Json]) -> None:
        """Take in an object such as {"name": "DB_PASSWORD", "value": ...} as an assignment."""
        name = members.get("name", members.get("key"))
        value = members["value"]
        if type(name) is str and type(value) is str and views.is_secret_like(name):
            self._add_text(views.labelled(name, views.to_bytes(value))[0])

    def _add_command_line(self, items: list[Json]) -> None:
        """Take in a list of strings as one line, if it may be a command's arguments."""
        if 1 < len(items) < 100 and all(type(item) is str for item in items):
            if any(item.startswith("-") for item in items):
                self._add_text(views.to_bytes(" ".join(items)))

    def _add_text(
        self, text: bytes, source: Key | None = None, layers: tuple[int, int] = (0, 0), frame_count: int = 0
    ) -> None:
        """Queue a text for the rules, with every view of it. `source` is the text that it was read from.

        `layers` counts the JSON strings and the disguises that were opened to reach this text.
        `frame_count` counts the frames that were taken off.
        """
        if len(text) < _SHORTEST:
            return
        name = key_of(text)
        self._reading.keys.add(name)
        if source is not None:
            self._reading.sources.setdefault(name, []).append(source)
            if source in self._depth_of_encoding:
                self._depth_of_encoding.setdefault(name, self._depth_of_encoding[source])
        json_layers, disguises = layers
        may_open = json_layers < _JSON_LAYERS and text[0] in b"{["
        may_undisguise = disguises < _DISGUISE_LAYERS
        may_unframe = frame_count < _FRAME_LAYERS
        # Where it was first met must not decide how far it is opened.
        visit = (name, may_open, may_undisguise, may_unframe)
        if visit in self._seen:
            return
        self._seen.add(visit)
        value = views.opened(text) if may_open else None
        if value is not None:
            self._reading.opened.add(name)
            self._add_nested(value, "", _Opened(name, (json_layers + 1, disguises), text))
            if not blocks.STRUCTURE_MARKS.search(text):
                return
        if may_unframe:
            unframed_views, is_certain = frames.unframed(text)
            for view in unframed_views:
                self._add_text(view.text, name, layers, frame_count + 1)
            if unframed_views:
                self._reading.framed.add(name)
            if is_certain:
                return  # The views stand for the text.
        self._pending[name] = text
        self.pending_bytes += len(text)
        if b"[REDACTED:" in text:
            self._reading.placeholders[name] = max(placeholders.numbers(text), default=0)
        if may_undisguise:
            plain = views.undisguised(text)
            if plain != text:
                self._add_text(plain, name, (_JSON_LAYERS, disguises + 1))

    def _add_nested(self, value: Json, key: str, source: _Opened) -> None:
        """Take in every name and string of the JSON that a text spells."""
        if type(value) is str:
            text = views.to_bytes(value)
            self._add_text(text, source.name, source.layers)
            if views.is_secret_like(key):
                is_message = values.is_wording(value) and sites.is_catalogue(source.text)
                if not is_message:
                    self._add_text(views.labelled(key, text)[0], source.name, source.layers)
        elif type(value) is views.Members:
            for name, item in value:
                self._add_text(views.to_bytes(name), source.name, source.layers)
                is_described = name in ("value", "default") and type(item) is str
                self._add_nested(item, key if is_described else name, source)
                if name in ("value", "Value", "ParameterValue"):
                    members = {label.removeprefix("Parameter").lower(): member for label, member in value}
                    self._add_named_value(members)
        elif type(value) is list:
            for item in value:
                self._add_nested(item, key, source)
            self._add_command_line(value)

    def reading(self, *, with_rules: bool = True) -> Reading:
        """Return the reading of what was added since the last one."""
        from dsh_git.redaction import detector  # Compiling its rules takes a tenth of a quick command's time.

        while pending := self._pending:
            self._pending = {}
            self.pending_bytes = 0
            keys = [*pending]
            texts = [*pending.values()]
            batch = readings.scannable(pending.values())
            self._reading.packed.append(Packed.of(pending))
            if with_rules:
                hits = detector.own_hits(batch, self._team_rules)
                self._reading.findings += readings.findings(keys, texts, hits)
            for trigger in _ENCODINGS:
                self._decode(keys, batch, trigger)
        reading = self._reading
        self._reading = Reading()
        self._seen_members = set()
        return reading

    def _decode(self, keys: list[Key], batch: TextBatch, trigger: str) -> None:
        """Queue each text that stands in a batch in the encoding that `trigger` finds."""
        position = 0
        while match := _trigger(trigger).search(batch.joined, position):
            start = match.span()[0]
            index, offset = batch.locate(start)
            floor = max(0, position - offset)
            encoded, end = _ENCODINGS[trigger](batch.texts[index], start - offset, floor)
            position = max(offset + end, start + 1)
            if not encoded:
                continue
            source = keys[index]
            depth = self._depth_of_encoding.get(source, 0) + 1
            if depth > limits.BASE64_DEPTH:
                raise InvalidDataError("base64-too-deep", levels=limits.BASE64_DEPTH)
            self._depth_of_encoding[key_of(encoded.decoded)] = depth
            self._reading.encodings.setdefault(source, []).append(encoded)
            self._add_text(encoded.decoded, source)
