"""Short conversations from `cases.json`. The labels are model-labelled.

A step is a user's message, ["say", text] for a reply, or [tool, arguments, output] for a call. With `shape`,
no part of the value may be left. With `keep`, "all" the steps or the "last" one must stay as they are.
"""

import io
import random
import re

import pytest

from dsh_git import exports
from dsh_git.redaction import Rules
from tests.bench.scoring import strings
from tests.redaction.samples import CASES
from tests.support import shapes
from tests.support.logs import Log


def told(steps):
    log = Log()
    for step in steps:
        if isinstance(step, str):
            log.user(step)
        elif step[0] == "say":
            log.assistant([step[1]])
        else:
            log.tool(*step)
    return log


def redacted(steps):
    export = exports.read(io.BytesIO(told(steps).text().encode()))
    exports.scrub(export, Rules())
    assert exports.scrub(export, Rules()).findings == []
    return [*strings([*export.conversation.events])]


def parts_left(value, texts, template):
    """Six characters in a row, or a whole word of a phrase, in plain or in hex."""
    text = "\n".join(texts)
    flat, words = re.sub(r"\s", "", text), re.fullmatch(r"[a-z ]+", value) and value.split()
    pieces = words or [value[start : start + 6] for start in range(len(value) - 5)]
    found = (piece for piece in pieces if piece in text or piece.encode().hex() in flat)
    return [piece for piece in found if piece not in template]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['about']}: {str(case['steps'])[:50]}")
def test_case(case):
    if "keep" in case:
        kept = case["steps"] if case["keep"] == "all" else case["steps"][-1:]
        texts = redacted(case["steps"])
        assert [step for step in kept if (step if isinstance(step, str) else step[-1]) not in texts] == []
    for seed in range(5) if "shape" in case else ():
        value = shapes.make(case["shape"], random.Random(seed))
        texts = redacted(shapes.fill(case["steps"], value))
        if "kind" in case:
            assert f"[REDACTED:{case['kind']}:" in "".join(texts)
        template = " ".join(redacted(shapes.fill(case["steps"], "")))
        assert parts_left(value, texts, template) == [], (value, [text for text in texts if len(text) > 40])
