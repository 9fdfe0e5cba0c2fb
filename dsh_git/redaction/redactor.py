"""Redaction in three steps: read a whole document, settle what is secret, then rewrite it.

Reading comes first because a value that is named once is a secret wherever else it stands.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_git import limits
from dsh_git.config import Policy
from dsh_git.jsontext import Json
from dsh_git.redaction import frames, placeholders, providers, readings, shapes, strength, views
from dsh_git.redaction.corpus import Corpus
from dsh_git.redaction.hits import Hit, decode
from dsh_git.redaction.placeholders import Placeholder
from dsh_git.redaction.readings import Key, RankedHit, Reading, key_of
from dsh_git.redaction.spread import Secret, Spread
from dsh_git.redaction.strength import Strength

_SHORTEST_SPREAD = 6
_SHORTEST_PIECE = 12
_CUT_TITLE_BYTES = 36  # The host cuts a fallback title at 40 bytes, on a character boundary.


@dataclass(frozen=True)
class Rules:
    """Everything that decides what a secret is.

    `ordinary` has words that name the project or its files. `hidden_before` has the values that an earlier
    save replaced. They count as found, and keep their placeholders.
    """

    policy: Policy = field(default_factory=Policy)
    known: frozenset[str] = field(default=frozenset(), repr=False)
    with_providers: bool = True
    ordinary: frozenset[str] = field(default=frozenset(), repr=False)
    hidden_before: tuple[tuple[str, Placeholder], ...] = field(default=(), repr=False)


class _Span(NamedTuple):
    """What a secret's placeholder replaces in a text. In place of a JSON number it `needs_quotes`."""

    start: int
    end: int
    secret: Secret
    needs_quotes: bool = False


class Redactor:
    """The redaction of one document: `read` all of it, `settle`, and then `rewrite` what was read."""

    def __init__(self, rules: Rules) -> None:
        if rules.with_providers:
            providers.warm_up()
        self.allowed_values_used: set[bytes] = set()
        self.numbers: dict[Secret, int] = {}
        self._rules = rules
        self._corpus = Corpus(rules.policy.rules)
        self._whole = Reading()
        self._allowed = {views.to_bytes(value) for value in {*rules.policy.allow} - rules.known}
        self._secrets: dict[bytes, Secret] = {}
        self._spans: dict[Key, list[_Span]] = {}
        self._affected: set[Key] = set()
        self._noticed: set[Key] = set()
        self._placed: list[tuple[RankedHit, bool]] = []
        self._placed_keys: set[tuple[Key, bool]] = set()
        self._not_spread: set[bytes] = set()
        self._ordinary: set[Secret] = set()
        self._replaced: list[Secret] = []
        self._found: list[tuple[int, list[RankedHit], list[Future[list[RankedHit]]]]] = []
        self._next_number = 1
        self._known = {views.to_bytes(value) for value in rules.known}
        self._take_over(rules.hidden_before)

    def _take_over(self, hidden_before: Iterable[tuple[str, Placeholder]]) -> None:
        """Count the values that an earlier save replaced as found, under the same placeholders."""
        secrets: dict[Placeholder, Secret] = {}
        for text, placeholder in hidden_before:
            value = views.to_bytes(text)
            secret = Secret(placeholder.kind, number=placeholder.number)
            self._secrets[value] = secrets.setdefault(placeholder, secret)
            self._next_number = max(self._next_number, placeholder.number + 1)
            if placeholder.kind == placeholders.KNOWN_VALUE:
                self._known.add(value)

    def read(self, value: Json) -> None:
        self._corpus.add(value)
        if self._corpus.pending_bytes > limits.MIB:
            self.take(self._corpus.reading())

    def take(self, reading: Reading, number: int = 0, *, with_providers: bool = True) -> None:
        """Take in a part that another corpus has read. `number` puts the parts in the document's order."""
        self._whole.add(reading)
        scanned = reading.packed if with_providers and self._rules.with_providers else []
        self._found.append((number, reading.findings, [*map(providers.start_scan, scanned)]))

    def read_secret(self, text: str, value: str, kind: str) -> None:
        """Note that `value` is a secret by where `text` stands.

        A plain word is replaced in that text alone.
        """
        data = views.to_bytes(text)
        secret = views.to_bytes(value)
        is_word = bool(re.fullmatch(r"[A-Za-z]+", value)) and not shapes.looks_random(value)
        for match in re.finditer(rb"(?<!\w)%b(?!\w)" % re.escape(secret), data):
            finding = RankedHit(0, key_of(data), Hit(*match.span(), kind), secret)
            self._placed.append((finding, is_word))

    def sought(self) -> list[tuple[bytes, bool]]:
        """Return all that decides whether a text in which no rule finds anything is left alone."""
        self._collect()
        spellings = ((value, secret.has_public_parts) for value, secret in self._spellings())
        return sorted({*self._placed_keys, *spellings})

    def _collect(self) -> None:
        """Record the findings by rank and then in order, so that each value always gets the same kind."""
        self.take(self._corpus.reading())
        found: list[RankedHit] = []
        for _, own, scans in sorted(self._found, key=lambda part: part[0]):
            found += own
            for scan in scans:
                found += providers.findings_of(scan)
        for finding in sorted(found, key=lambda finding: finding.rank):
            self._record(finding.key, finding.hit, finding.value)
        for (_, key, hit, value), is_word in self._placed:  # Last, since a rule knows a value's kind better.
            if is_word and value not in self._secrets:
                self._not_spread.add(value)
            self._placed_keys.add((key, is_word))  # The same text may also stand in an earlier turn.
            self._record(key, hit, value)
        self._found = []
        self._placed = []

    def _record(self, key: Key, hit: Hit, value: bytes) -> None:
        """Note a value as a secret, and its span for replacing, unless the policy allows it."""
        self._noticed.add(key)
        if value in self._allowed:
            self.allowed_values_used.add(value)
            return
        blanked = placeholders.blank(value)
        if blanked != value:
            for rest in re.finditer(rb"[^*]{8,}", blanked):  # What an earlier redaction left beside itself.
                part = hit._replace(start=hit.start + rest.start(), end=hit.start + rest.end())
                self._record(key, part, rest[0])
            return
        has_public_parts = bool(hit.whole)
        secret = self._secrets.setdefault(hit.whole or value, Secret(hit.kind, has_public_parts))
        secret.is_present = True
        self._secrets.setdefault(value, secret)
        if hit.whole and len(value) < _SHORTEST_PIECE:
            self._not_spread.add(value)
        self._spans.setdefault(key, []).append(_Span(hit.start, hit.end, secret))

    def settle(self) -> bool:
        """Finish reading, and tell whether anything may need replacing."""
        self._collect()
        if spreading := dict(self._spellings()):
            self._spread(Spread(spreading))
        self._affected = self._whole.with_sources(self._spans)
        self._noticed = self._whole.with_sources([*self._noticed, *self._whole.placeholders])
        highest_in_use = max(self._whole.placeholders.values(), default=0)
        self._next_number = max(self._next_number, highest_in_use + 1)
        return bool(self._affected)

    def may_change(self, part: Reading) -> bool:
        """Tell whether a part needs rewriting. Any title may, since it can end in a piece of a secret."""
        return "title" in part.names or not self._affected.isdisjoint(part.keys)

    def is_quiet(self, part: Reading) -> bool:
        """Tell whether all else would be redacted just the same without this part."""
        return "title" not in part.names and self._noticed.isdisjoint(part.keys)

    def _spread(self, spread: Spread) -> None:
        """Note a span wherever else a found value stands.

        A weak value that the document also uses as a word or a name is replaced only as a secret.
        """
        strengths = {secret: strength.of(decode(value)) for value, secret in reversed(self._secrets.items())}
        self._ordinary |= {
            secret
            for value, secret in self._secrets.items()
            if decode(value).lower() in self._rules.ordinary or shapes.is_dummy(decode(value))
            if strengths[secret] is not Strength.STRONG
        }
        found = {(name, span.start) for name, spans in self._spans.items() for span in spans}
        unclear: list[tuple[Key, _Span]] = []
        for packed in self._whole.packed:
            batch = readings.scannable(packed.texts())
            for index, start, end, secret in spread.find(batch):
                text = batch.texts[index]
                name = packed.keys[index]
                span = _Span(start, end, secret)
                self._noticed.add(name)
                if any(_covers(text, value, start, end) for value in self._allowed):
                    continue
                its_strength = strengths[secret]
                is_placed = its_strength is Strength.STRONG or (name, start) in found
                if is_placed or strength.stands_as_secret(text, start, end):
                    self._spans.setdefault(name, []).append(span)
                elif secret in self._ordinary or strength.is_ordinary_use(text, start, end, its_strength):
                    self._ordinary.add(secret)
                else:
                    unclear.append((name, span))
        for name, span in unclear:
            if span.secret not in self._ordinary:
                self._spans.setdefault(name, []).append(span)

    def _spellings(self) -> Iterator[tuple[bytes, Secret]]:
        """Yield the values to look for everywhere, in each spelling, with their secrets."""
        known = self._known
        for value in sorted(known):
            self._secrets.setdefault(value, Secret(placeholders.KNOWN_VALUE))
        vocabulary = {
            word
            for name in self._whole.names | self._whole.structural_values
            for word in name.replace("-", "/").split("/")
        }
        for value, secret in self._secrets.items():
            if value in self._not_spread and value not in known:
                continue
            spellings = [value, views.undisguised(value)]
            decoded = views.decode_base64(value) if len(value) % 4 == 0 else None
            if decoded and decoded.isascii():
                spellings.append(decoded.strip().split(b":", 1)[-1])
            if _SHORTEST_SPREAD <= len(value) < 16:  # Too short for its base64 to be noticed as such.
                spellings += [base64.b64encode(value).rstrip(b"="), value.hex().encode()]
            for spelling in spellings:
                text = decode(spelling)
                is_structure = text in vocabulary and text.isalpha() and not shapes.looks_random(text)
                is_distinctive = (
                    spelling is value and len(re.findall(r"[A-Za-z][^A-Za-z]|[^A-Za-z][A-Za-z]", text)) > 1
                )
                long_enough = len(spelling) >= _SHORTEST_SPREAD or spelling in known or is_distinctive
                if long_enough and not is_structure and not shapes.is_trivial(text):
                    if spelling not in self._allowed:
                        yield spelling, secret

    def values_present(self) -> list[str]:
        """Return the values in the document that are a secret wherever they stand."""
        return [
            decode(value)
            for value, secret in self._secrets.items()
            if secret.is_present and secret not in self._ordinary and value not in self._not_spread
        ]

    def ordinary_words(self) -> set[str]:
        """Return, in lower case, the found values that also serve as a word or a name."""
        return {decode(value).lower() for value, secret in self._secrets.items() if secret in self._ordinary}

    def rewrite(self, value: Json) -> tuple[Json, list[Secret]]:
        """Return a value that was read, with placeholders, and what they replaced.

        Containers change in place.
        """
        self._replaced = []
        return self._rewrite(value, ""), self._replaced

    def _rewrite(self, value: Json, key: str) -> Json:
        if type(value) is str:
            return self._rewrite_text(value, key)
        if type(value) is int and key in self._whole.password_names:
            digits = str(value)
            rewritten = self._rewrite_text(digits, key)
            return value if rewritten == digits else rewritten
        if type(value) is list:
            value[:] = [self._rewrite(item, key) for item in value]
        elif type(value) is dict:
            members = [
                (self._rewrite_text(name, ""), self._rewrite(item, name)) for name, item in value.items()
            ]
            value.clear()
            for name, item in members:
                while name in value:  # Two pieces of one secret were both keys.
                    name += "_"
                value[name] = item
        return value

    def _rewrite_text(self, string: str, key: str) -> str:
        text = views.to_bytes(string)
        if key_of(text) not in self._affected and key != "title" and not views.is_secret_like(key):
            return string
        pieces = []
        position = 0
        for span in sorted(self._spans_in(text, key, frozenset()), key=lambda span: (span.start, -span.end)):
            if span.start >= position:
                placeholder = placeholders.spell(span.secret.kind, self._number_of(span.secret))
                if span.needs_quotes:
                    placeholder = b'"%b"' % placeholder
                pieces += [text[position : span.start], placeholder]
                self._replaced.append(span.secret)
            position = max(position, span.end)
        return views.to_text(b"".join([*pieces, text[position:]])) if pieces else string

    def _number_of(self, secret: Secret) -> int:
        """Return the number of a secret's placeholder, giving it the next one if it has none."""
        if not secret.number:
            secret.number = self._next_number
            self._next_number += 1
        return self.numbers.setdefault(secret, secret.number)

    def _spans_in(self, text: bytes, key: str, visiting: frozenset[Key]) -> Iterator[_Span]:
        """Yield what to replace in a text, gathered from each of its readings."""
        if views.is_secret_like(key):
            labelled, offset = views.labelled(key, text)
            for span in self._spans_in(labelled, "", visiting):
                if offset <= span.start < offset + len(text) and key_of(text) not in self._whole.opened:
                    yield _Span(span.start - offset, min(span.end - offset, len(text)), span.secret)
        if key == "title":
            yield from self._cut_title(text)
        name = key_of(text)
        if name not in self._affected or name in visiting:
            return
        visiting |= {name}
        if name in self._whole.opened:
            yield from self._spans_in_json(text, visiting)
            return
        yield from self._spans.get(name, ())
        if name in self._whole.framed:
            for view in frames.unframed(text).views:
                spans = list(self._spans_in(view.text, "", visiting))
                for index, place in view.spans_in_source([(span.start, span.end) for span in spans]):
                    yield _Span(*place, spans[index].secret, spans[index].needs_quotes)
        plain = views.undisguised(text)
        if plain != text and key_of(plain) in self._affected:
            offsets = views.Offsets.of_undisguised(text)
            for span in self._spans_in(plain, "", visiting):
                yield _Span(*offsets.span(span.start, span.end), span.secret)
        for encoded in self._whole.encodings.get(name, ()):
            if inner := next(self._spans_in(encoded.decoded, "", visiting), None):
                yield from (_Span(start, end, inner.secret) for start, end in encoded.spans)

    def _spans_in_json(self, text: bytes, visiting: frozenset[Key]) -> Iterator[_Span]:
        """Yield what to replace in a text that spells JSON.

        Each span stays inside one literal, so the text remains JSON.
        """
        for literal in views.literals(text):
            spans = list(self._spans_in(literal.value, literal.key, visiting))
            if not spans:
                continue
            if literal.is_number:
                yield _Span(literal.start, literal.end, spans[0].secret, needs_quotes=True)
                continue
            offsets = views.Offsets.of_json_string(text[literal.start : literal.end])
            for span in spans:
                start, end = offsets.span(span.start, span.end)
                yield _Span(literal.start + start, literal.start + end, span.secret)

    def _cut_title(self, title: bytes) -> Iterator[_Span]:
        """Yield the start of a secret that ends a title. It may be too short to be recognised elsewhere."""
        if not _CUT_TITLE_BYTES <= len(title) <= 200:
            return
        for value, secret in self._secrets.items():
            start = title.find(value[:3])
            if start < 0:
                continue
            is_spread = secret.is_present and secret not in self._ordinary and len(value) >= _SHORTEST_SPREAD
            while is_spread and start >= 0:
                ends_title = value.startswith(title[start:]) and not title[start - 1 : start].isalnum()
                if ends_title and not shapes.is_trivial(decode(value)):
                    yield _Span(start, len(title), secret)
                start = title.find(value[:3], start + 1)


def _covers(text: bytes, allowed: bytes, start: int, end: int) -> bool:
    """Tell whether an allowed value is what stands at this span: it may share a piece with a secret."""
    return (
        end - start < len(allowed)
        and text.find(allowed, max(0, end - len(allowed)), start + len(allowed)) >= 0
    )


def mask(value: Json, rules: Rules) -> Json:
    """Redact one small value for display."""
    redactor = Redactor(rules)
    redactor.read(value)
    return redactor.rewrite(value)[0] if redactor.settle() else value
