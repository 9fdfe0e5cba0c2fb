"""Seed phrases and the keys of wallets."""

import re
from collections.abc import Iterator

from dsh_git.redaction import shapes
from dsh_git.redaction.hits import Hit, Rule, decode

_LENGTHS = (12, 15, 18, 21, 24, 25)
# Each word may be numbered, quoted or on a line of its own.
_WORD = re.compile(rb"""[\s,"'\[]{0,20}(?:\d{1,7}[.):\t][ ]{0,3}){0,2}([a-z]{3,8})(?![\w(=:/-]|\.\w)""")
_LEAD_IN = re.compile(rb"""[^\n:="'(]{0,60}?(?:[:=(]|\xef\xbc\x9a|\xe6\x98\xaf| is| are|(?=["'\n]))|""")
# No list of seed words has these, and nearly every English sentence of that length does.
_NOT_SEED_WORDS = frozenset("the and for are not was has with from your which its".split())
_HEX_KEY = re.compile(rb"""(?<!\w)0x([0-9a-fA-F]{64})\b""")


def _phrase_at(text: bytes, position: int) -> Iterator[Hit]:
    words: list[re.Match[bytes]] = []
    while len(words) <= _LENGTHS[-1] and (word := _WORD.match(text, position)):
        if decode(word[1]) in _NOT_SEED_WORDS or (len(words) in _LENGTHS and b"\n\n" in word[0]):
            break
        words.append(word)
        position = word.end()
    if not _LENGTHS[0] <= len(words) <= _LENGTHS[-1] or len({word[1] for word in words}) < 8:
        return
    first, last = words[0].start(1), words[-1].end(1)
    if re.fullmatch(rb"[a-z ]+", text[first:last]):
        yield Hit(first, last, "seed-phrase")
    else:
        yield from (Hit(*word.span(1), "seed-phrase", whole=text[first:last]) for word in words)


def _named_phrase(text: bytes, _: int, end: int) -> Iterator[Hit]:
    lead_in = _LEAD_IN.match(text, end)
    return _phrase_at(text, lead_in.end() if lead_in else end)


def _hex_keys(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """A transaction's hash has the same form, so only the name before it tells."""
    position = end
    while (key := _HEX_KEY.search(text, position, position + 120)) and not re.search(
        rb"[A-Za-z]{2}", text[position : key.start()]
    ):
        if shapes.looks_random(decode(key[1])):
            yield Hit(*key.span(1), "private-key")
        position = key.end()


def _whole(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if shapes.is_generated(decode(text[start:end])) or text[start : start + 1] == b"[":
        yield Hit(start, end, "private-key")


_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
RULES = [
    Rule(
        r"(?i)mnemonic|\bseed|(?:recovery|backup|secret|wallet)[ _-]?(?:phrase|words)|_seed|助记词|助記詞",
        _named_phrase,
    ),
    Rule(r"(?i)accounts|\bwallet|signer|\bpk\b|deployer|priv(?:ate)?[ _-]?keys?|私钥", _hex_keys),
    Rule(rf"\b[xyzt]prv{_BASE58}{{107}}\b|\b5[HJK]{_BASE58}{{49}}\b|\b[KL][w-z1-5]{_BASE58}{{50}}\b", _whole),
]
