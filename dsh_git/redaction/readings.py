"""What was learnt from a part of a document. Parts can be read in any order, and by any process."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from dsh_git.compression import zstd
from dsh_git.redaction import placeholders, views, wrapped_values
from dsh_git.redaction.batch import TextBatch
from dsh_git.redaction.hits import Hit

Key = bytes
_IMAGE_DATA = re.compile(rb"data:(?:image|font|audio|video)/[\w.+-]{1,30};base64,[A-Za-z0-9+/]{40,}")
_QUICK = -4  # A level of compression.


def key_of(text: bytes) -> Key:
    """Return a short digest of a text. Unlike `hash`, it is the same in every process."""
    return hashlib.sha256(text).digest()[:12]


class Packed(NamedTuple):
    """Texts, compressed so that memory stays small."""

    keys: list[Key]
    lengths: list[int]
    data: bytes

    @classmethod
    def of(cls, texts: dict[Key, bytes]) -> "Packed":
        keys = [*texts]
        lengths = [*map(len, texts.values())]
        data = zstd.compress(b"".join(texts.values()), _QUICK)
        return cls(keys, lengths, data)

    def texts(self) -> list[bytes]:
        joined = zstd.decompress(self.data)
        return [joined[start:end] for start, end in pairwise([0, *accumulate(self.lengths)])]


def _without_media(text: bytes) -> bytes:
    """Star out data URIs: enough random base64 matches any short prefix by chance."""
    return _IMAGE_DATA.sub(lambda uri: uri[0] if b"/svg" in uri[0][:16] else b"*" * len(uri[0]), text)


def scannable(texts: Iterable[bytes]) -> TextBatch:
    """Return a batch of these texts, with placeholders and media starred out."""
    blanked = (placeholders.blank(text) if b"[REDACTED:" in text else text for text in texts)
    return TextBatch([_without_media(text) if b";base64," in text else text for text in blanked])


class RankedHit(NamedTuple):
    """A hit with its text's key and its value. A value gets its kind from the hit of the lowest `rank`."""

    rank: int
    key: Key
    hit: Hit
    value: bytes


def findings(
    keys: list[Key], texts: list[bytes], hits: Iterable[tuple[int, int, Hit]]
) -> Iterator[RankedHit]:
    """Yield each hit with its value, and then the further lines of that value if it is wrapped.

    Each of `hits` comes with its rank and its text's index.
    """
    for rank, index, hit in hits:
        for part in (hit, *wrapped_values.further_lines(texts[index], hit)):
            yield RankedHit(rank, keys[index], part, texts[index][part.start : part.end])


@dataclass
class Reading:
    """What was learnt from one part of a document.

    `keys` has every text of the part. The rest leaves out those that its reader had met before.
    `sources` says which texts each was read from, `opened` which of them spell JSON, and `framed` which
    have a tool's frame. `names` are the members' names.
    """

    keys: set[Key] = field(default_factory=set)
    packed: list[Packed] = field(default_factory=list)
    findings: list[RankedHit] = field(default_factory=list)
    sources: dict[Key, list[Key]] = field(default_factory=dict)
    encodings: dict[Key, list[views.Encoded]] = field(default_factory=dict)
    opened: set[Key] = field(default_factory=set)
    framed: set[Key] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    structural_values: set[str] = field(default_factory=set)
    password_names: set[str] = field(default_factory=set)
    placeholders: dict[Key, int] = field(default_factory=dict)  # The highest number in each text.

    def add(self, other: "Reading") -> None:
        """Take in all of another reading but its keys and findings."""
        self.packed += other.packed
        for key, sources in other.sources.items():
            self.sources.setdefault(key, []).extend(sources)
        self.encodings |= other.encodings
        self.opened |= other.opened
        self.framed |= other.framed
        self.names |= other.names
        self.structural_values |= other.structural_values
        self.password_names |= other.password_names
        self.placeholders |= other.placeholders

    def with_sources(self, keys: Iterable[Key]) -> set[Key]:
        """Return these keys, and those of all the texts that they were read from, however indirectly."""
        found = set()
        waiting = list(keys)
        while waiting:
            key = waiting.pop()
            if key not in found:
                found.add(key)
                waiting += self.sources.get(key, ())
        return found
