"""Running every rule over a batch of texts."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from dsh_git import limits
from dsh_git.config import TeamRule
from dsh_git.patterns import any_of, linear
from dsh_git.redaction import (
    assignments,
    blocks,
    nearby,
    prose,
    protocols,
    tables,
    tokens,
    wallets,
)
from dsh_git.redaction.batch import TextBatch
from dsh_git.redaction.hits import Hit

# The more specific first: a value keeps the kind of the first rule that finds it.
_RULES = [
    rule
    for part in (blocks, wallets, tokens, protocols, assignments, tables, prose, nearby)
    for rule in part.RULES
]
_COMMON = [number for number, rule in enumerate(_RULES) if rule.is_common]
_RARE = [number for number, rule in enumerate(_RULES) if not rule.is_common]
_TAIL = 128
_COUNTED_REPEAT = re.compile(r"(.)\{\d+,\d*\}")
_trigger = cache(linear)


@cache
def _rare_rules_present() -> Callable[[bytes], list[int]]:
    # Counted repeats would make the combined automaton huge. Loosening them only adds candidates.
    return any_of([_COUNTED_REPEAT.sub(r"\1*", _RULES[number].trigger) for number in _RARE])


def _rules_present(text: bytes) -> list[int]:
    """Return in order the numbers of the rules that may match in a text. It takes one pass."""
    rare = [_RARE[position] for position in _rare_rules_present()(text)]
    return sorted([*_COMMON, *rare])


def own_hits(batch: TextBatch, team_rules: Sequence[TeamRule]) -> Iterator[tuple[int, int, Hit]]:
    """Yield each hit of the team's rules and ours, after its rule's rank, from 1, and its text's index."""
    for rank, team_rule in enumerate(team_rules, start=1):
        yield from ((rank, *found) for found in _team_hits(batch, team_rule))
    for number in _rules_present(batch.joined):
        rule = _RULES[number]
        found_index = found_start = found_end = 0
        for index, start, end in batch.matches(_trigger(rule.trigger)):
            # A trigger deep inside a value that was just found could only find part of it again.
            if index == found_index and found_start <= start < found_end - _TAIL:
                continue
            for hit in rule.read(batch.texts[index], start, end):
                found_index = index
                found_start = hit.start
                found_end = hit.end
                yield len(team_rules) + 1 + number, index, hit


def _team_hits(batch: TextBatch, rule: TeamRule) -> Iterator[tuple[int, Hit]]:
    """Yield each hit of a team's rule, after its text's index.

    The secret is the pattern's first group if it has one, else the whole match.
    """
    pattern = linear(f"(?m){rule.pattern}", utf8=True)
    step = limits.TEAM_MATCH_BYTES
    text = batch.joined
    position = 0
    # RE2 is linear for one match. Finding every match is linear only if each search is bounded.
    while position < len(text):
        window_end = position + step
        for match in pattern.finditer(text, position, min(len(text), window_end + step)):
            if match.span()[0] >= window_end:
                break
            position = match.span()[1]
            has_group = pattern.groups and match.span(1)[0] >= 0
            start, end = match.span(1 if has_group else 0)
            index, offset = batch.locate(start)
            start -= offset
            end = min(end - offset, len(batch.texts[index]))
            if start < end:
                yield index, Hit(start, end, rule.kind)
        position = max(position, window_end)
