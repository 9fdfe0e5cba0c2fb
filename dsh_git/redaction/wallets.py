"""Seed phrases and the keys of wallets."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from dsh_git.redaction import shapes
from dsh_git.redaction.hits import Hit, Rule, decode

_LENGTHS = (12, 15, 18, 21, 24, 25)
# Each word may be numbered, quoted or on a line of its own.
_WORD = re.compile(rb"""[\s,"'\[]{0,20}(?:\d{1,7}[.):\t][ ]{0,3}){0,2}([a-z]{3,8})(?![\w(=:/-]|\.\w)""")
_LEAD_IN = re.compile(rb"""[^\n:="'(]{0,60}?(?:[:=(]|\xef\xbc\x9a|\xe6\x98\xaf| is| are|(?=["'\n]))|""")
# No list of seed words has these, and nearly every English sentence of that length does.
_NOT_SEED_WORDS = frozenset("the and for are not was has with from your which its".split())
_HEX_KEY = re.compile(rb"""(?<!\w)0x([0-9a-fA-F]{64})\b""")
_LETTERS = re.compile(rb"[a-z]+")
_LIST_OF_BYTES = re.compile(rb"\[\s*((?:\d{1,3},\s*){31}(?:(?:\d{1,3},\s*){32})?\d{1,3})\s*\]")


def _phrase_at(text: bytes, position: int, offset: int = 0) -> Iterator[Hit]:
    """Yield the seed phrase that starts here: whole if only spaces divide its words, or else word by word."""
    words: list[re.Match[bytes]] = []
    while len(words) <= _LENGTHS[-1]:
        if not (word := _WORD.match(text, position)):
            break
        if decode(word[1]) in _NOT_SEED_WORDS or (len(words) in _LENGTHS and b"\n\n" in word[0]):
            break
        words.append(word)
        position = word.end()
    if not _LENGTHS[0] <= len(words) <= _LENGTHS[-1] or len({word[1] for word in words}) < 8:
        return
    first = words[0].start(1)
    last = words[-1].end(1)
    if re.fullmatch(rb"[a-z ]+", text[first:last]):
        yield Hit(offset + first, offset + last, "seed-phrase")
    else:
        for word in words:
            yield Hit(offset + word.start(1), offset + word.end(1), "seed-phrase", whole=text[first:last])


def _named_phrase(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Return the seed phrase that follows a name for one."""
    lead_in = _LEAD_IN.match(text, end)
    return _phrase_at(text, lead_in.end() if lead_in else end)


@cache
def _seed_words() -> frozenset[bytes]:
    from mnemonic import Mnemonic

    return frozenset(word.encode() for word in Mnemonic("english").wordlist)


def _bare_phrase(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield a seed phrase with no name before it. Every word must be one that wallets choose from."""
    words = _LETTERS.finditer(text, start, end)
    for is_seed, group in groupby(words, lambda word: word[0] in _seed_words()):
        if not is_seed:
            continue
        run = list(group)
        # Words in alphabetical order are a piece of the list itself.
        if len(run) in _LENGTHS and run != sorted(run, key=lambda word: word[0]):
            yield from _phrase_at(text[run[0].start() : run[-1].end()], 0, offset=run[0].start())


def _key_bytes(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield a key that is written as a list of 32 or 64 numbers."""
    numbers = _LIST_OF_BYTES.search(text, end, end + 600)
    if numbers and numbers.start() - end < 40 and len({*numbers[1].split(b",")}) > 20:
        yield Hit(*numbers.span(1), "private-key")


def _hex_keys(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the keys in hex after a name. A transaction's hash has the same form, so only the name tells."""
    position = end
    while key := _HEX_KEY.search(text, position, position + 120):
        follows_another_word = re.search(rb"[A-Za-z]{2}", text[position : key.start()])
        if follows_another_word:
            return
        if shapes.looks_random(decode(key[1])):
            yield Hit(*key.span(1), "private-key")
        position = key.end()


def _base58_key(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if shapes.is_generated(decode(text[start:end])):
        yield Hit(start, end, "private-key")


_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
RULES = [
    Rule(
        r"(?i)mnemonic|\bseed|(?:recovery|backup|secret|wallet)[ _-]?(?:phrase|words)|_seed|助记词|助記詞",
        _named_phrase,
    ),
    Rule(r"(?i)accounts|\bwallet|signer|\bpk\b|deployer|priv(?:ate)?[ _-]?keys?|私钥", _hex_keys),
    Rule(r"\b(?:[a-z]{3,8}(?: |\s+\d{1,2}[.)] )){11,}[a-z]{3,8}\b", _bare_phrase, is_common=True),
    Rule(r"(?i)(?:secret|private)_?key", _key_bytes),
    Rule(
        rf"\b[xyzt]prv{_BASE58}{{107}}\b|\b5[HJK]{_BASE58}{{49}}\b|\b[KL][w-z1-5]{_BASE58}{{50}}\b",
        _base58_key,
    ),
]
