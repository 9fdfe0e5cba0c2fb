"""Every distinct text in a document, each reading of it, and which text each was read from."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from dsh_git import limits
from dsh_git.compression import frame, zstd
from dsh_git.errors import InvalidDataError
from dsh_git.jsontext import Json
from dsh_git.patterns import linear
from dsh_git.redaction import blocks, detector, dumps, names, placeholders, sites, values, views
from dsh_git.redaction.batch import Batch

_BATCH_BYTES = limits.MIB
_SHORTEST = 4
_DISGUISE_LAYERS = 3
_JSON_LAYERS = 4
# The values of these keys steer the host. Replacing a word in them would break the log.
_STRUCTURAL = frozenset(
    ("type", "kind", "role", "target", "mode", "status", "surfaceOp", "provider", "origin")
)


_ENCODINGS = {views.BASE64_TRIGGER: views.encoded_at, dumps.TRIGGER: dumps.encoded_at}

_trigger = cache(linear)


class _Opened(NamedTuple):
    """A text that spells JSON."""

    name: int
    layers: tuple[int, int]
    text: bytes


class Corpus:
    """Texts are known by their hash, and stored compressed, so that memory stays small."""

    def __init__(self, on_batch: Callable[[list[bytes], Batch], None]) -> None:
        self.sources: dict[int, list[int]] = {}
        self.encodings: dict[int, list[views.Encoded]] = {}
        self.opened: set[int] = set()
        self.keys: set[str] = set()
        self.structural_values: set[str] = set()
        self.password_keys: set[str] = set()
        self.highest_placeholder = 0
        self._on_batch = on_batch
        self._seen_strings: set[int] = set()
        self._seen: set[int] = set()
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._depth_of_encoding: dict[int, int] = {}
        self._stored: list[tuple[list[int], list[int], bytes]] = []

    def add(self, value: Json, key: str = "") -> None:
        """Take in every key and string of a JSON value."""
        self._walk(value, key)
        if self._pending_bytes > _BATCH_BYTES:
            self.flush()

    def _walk(self, value: Json, key: str) -> None:
        seen, keys = self._seen_strings, self.keys
        if type(value) is dict:
            if "value" in value:
                self._add_named_value(value)
            for name, item in value.items():
                if name not in keys:
                    keys.add(name)
                    self._add_key(name)
                kind = type(item)
                if kind is str:
                    if (mark := hash((name, item))) not in seen:
                        seen.add(mark)
                        self._add_member(name, item)
                elif kind is dict or kind is list:
                    self._walk(item, name)
                elif name in self.password_keys and kind is int:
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
            self.password_keys.add(name)

    def _add_member(self, key: str, value: str) -> None:
        text = views.to_bytes(value)
        self._add_text(text)
        if key in _STRUCTURAL:
            self.structural_values.add(value)
        if views.is_secret_like(key):
            self._add_text(views.labelled(key, text)[0])

    def _add_named_value(self, members: dict[str, Json]) -> None:
        """{"name": "DB_PASSWORD", "value": ...}"""
        name, value = members.get("name", members.get("key")), members["value"]
        if type(name) is str and type(value) is str and views.is_secret_like(name):
            self._add_text(views.labelled(name, views.to_bytes(value))[0])

    def _add_command_line(self, items: list[Json]) -> None:
        if 1 < len(items) < 100 and all(type(item) is str for item in items):
            if any(item.startswith("-") for item in items):
                self._add_text(views.to_bytes(" ".join(items)))

    def _add_text(self, text: bytes, source: int | None = None, layers: tuple[int, int] = (0, 0)) -> None:
        """`layers` counts the JSON strings and the disguises that were opened to reach this text."""
        if len(text) < _SHORTEST:
            return
        name = hash(text)
        if source is not None:
            self.sources.setdefault(name, []).append(source)
            if source in self._depth_of_encoding:
                self._depth_of_encoding.setdefault(name, self._depth_of_encoding[source])
        if name in self._seen:
            return
        self._seen.add(name)
        json_layers, disguises = layers
        if json_layers < _JSON_LAYERS and (value := views.opened(text)) is not None:
            self.opened.add(name)
            self._add_nested(value, "", _Opened(name, (json_layers + 1, disguises), text))
            if not blocks.STRUCTURE_MARKS.search(text):
                return
        self._pending.append(text)
        self._pending_bytes += len(text)
        if disguises < _DISGUISE_LAYERS and (plain := views.undisguised(text)) != text:
            self._add_text(plain, name, (_JSON_LAYERS, disguises + 1))

    def _add_nested(self, value: Json, key: str, source: _Opened) -> None:
        if type(value) is str:
            self._add_text(text := views.to_bytes(value), source.name, source.layers)
            if views.is_secret_like(key) and not (
                values.is_wording(value) and sites.is_catalogue(source.text)
            ):
                self._add_text(views.labelled(key, text)[0], source.name, source.layers)
        elif type(value) is views.Members:
            for name, item in value:
                self._add_text(views.to_bytes(name), source.name, source.layers)
                is_described = name in ("value", "default") and type(item) is str
                self._add_nested(item, key if is_described else name, source)
                if name in ("value", "Value", "ParameterValue"):
                    self._add_named_value(
                        {name.removeprefix("Parameter").lower(): item for name, item in value}
                    )
        elif type(value) is list:
            for item in value:
                self._add_nested(item, key, source)
            self._add_command_line(value)

    def flush(self) -> None:
        while self._pending:
            texts, self._pending, self._pending_bytes = self._pending, [], 0
            batch = Batch([self._scannable(text) for text in texts])
            self._stored.append(([*map(hash, texts)], [*map(len, texts)], frame(b"".join(batch.texts))))
            self._on_batch(texts, batch)
            for trigger in _ENCODINGS:
                self._decode(texts, batch, trigger)

    def _scannable(self, text: bytes) -> bytes:
        if b"[REDACTED:" in text:
            self.highest_placeholder = max([self.highest_placeholder, *placeholders.numbers(text)])
            text = placeholders.blank(text)
        return detector.without_media(text) if b";base64," in text else text

    def _decode(self, texts: list[bytes], batch: Batch, trigger: str) -> None:
        position = 0
        while match := _trigger(trigger).search(batch.joined, position):
            index, offset = batch.locate(start := match.span()[0])
            encoded, end = _ENCODINGS[trigger](batch.texts[index], start - offset, max(0, position - offset))
            position = max(offset + end, start + 1)
            if encoded:
                source = hash(texts[index])
                if (depth := self._depth_of_encoding.get(source, 0) + 1) > limits.BASE64_DEPTH:
                    raise InvalidDataError("base64-too-deep", levels=limits.BASE64_DEPTH)
                self._depth_of_encoding[hash(encoded.decoded)] = depth
                self.encodings.setdefault(source, []).append(encoded)
                self._add_text(encoded.decoded, source)

    def batches(self) -> Iterator[tuple[list[int], Batch]]:
        """Everything again, with each text's hash."""
        for hashes, lengths, data in self._stored:
            joined, texts, position = zstd.decompress(data), [], 0
            for length in lengths:
                texts.append(joined[position : position + length])
                position += length
            yield hashes, Batch(texts)
