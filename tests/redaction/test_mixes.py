"""Any mix of keys, encodings and short texts is redacted without an error."""

import base64
import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_git.redaction import Rules, mask
from tests.redaction.samples import PIECES
from tests.support import shapes
from tests.support.secrets import characters, token

ENCODINGS = [
    lambda text: text,
    lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
    lambda text: base64.encodebytes(text.encode(errors="replace")).decode(),
    lambda text: text.encode(errors="replace").hex(),
    lambda text: shapes.spell(text.encode("ascii", "replace").decode(), "xxd"),
    lambda text: quote(text, errors="replace"),
    lambda text: json.dumps({"value": text}),
    lambda text: text[: len(text) // 2],
    lambda text: text[len(text) // 2 :],
]
texts = st.recursive(
    st.sampled_from(PIECES),
    lambda inner: (
        st.lists(inner, max_size=6).map("".join)
        | st.builds(lambda encode, text: encode(text), st.sampled_from(ENCODINGS), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=400)
@given(st.lists(texts, min_size=1, max_size=4))
def test_redaction_never_raises(mix):
    redacted = mask(list(mix), Rules())

    assert len(redacted) == len(mix) and not any(f" {token()} " in text for text in redacted)


@pytest.mark.parametrize("count", [3, 3000])
def test_each_of_any_number_of_values_goes_wherever_else_it_stands(count):
    values = [characters(7 + number % 20, seed=number) + "1!" for number in range(count)]
    text = " and ".join(values)

    masked = mask(text, Rules(known=frozenset(values), with_providers=False))

    assert re.sub(r"\[REDACTED:.*?\]", "x", masked) == " and ".join("x" * count)


def test_the_number_of_the_line_after_a_password_is_not_one():
    text = "303136:     if user and password:\n303137:         log_in()"

    assert mask(text, Rules(with_providers=False)) == text


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", ["rows", "data"])
@pytest.mark.parametrize("heading", [str, lambda name: {"name": name, "type": "text"}])
def test_a_column_of_a_table_in_json_goes_and_the_others_stay(indent, rows, heading):
    def table(*values):
        people = [[number, "Ann, [admin]", None, value] for number, value in enumerate(values)]
        headings = [*map(heading, ("id", "user", "note", "password"))]
        return json.dumps({"columns": headings, "count": 2, rows: people}, indent=indent)

    masked = mask(table("wharf-lantern7", "Tulip99x"), Rules(with_providers=False))

    assert masked == table("[REDACTED:password:1]", "[REDACTED:password:2]")
