"""Every rule works behind every frame that a tool puts around a text."""

import base64
import json
import random
import re
import textwrap

import pytest

from dsh_git.redaction import Rules, known, mask
from tests.redaction.samples import CASES
from tests.support import shapes
from tests.support.secrets import characters, password, recoverable

# Each gives what stands before the lines, and before each of them.
FRAMES = {
    "read": ("<content>\n", "{number}: "),
    "cat -n": ("", "{number:6}\t"),
    "grep -n": ("", "{number}:"),
    "grep -rn": ("", "./src/app/notes.txt:{number}:"),
    "grep -r": ("", "conf/app.conf:"),
    "grep -A": ("", "conf/app.conf-{number}-"),
    "the host's grep": ("conf/app.conf\n", "Line {number}: "),
    "git diff": ("--- /dev/null\n+++ b/notes\n@@ -0,0 +1,9 @@\n", "+"),
    "a diff that was read": ("1: @@ -0,0 +1,9 @@\n", "{next}: -"),
    "docker compose": ("", "web-1  | "),
    "a log": ("", "2027-01-01T10:00:00.123Z INFO "),
}


def framed(text, frame):
    opening, prefix = FRAMES[frame]
    lines = text.removesuffix("\n").split("\n")
    return opening + "".join(
        f"{prefix.format(number=at, next=at + 1)}{line}\n" for at, line in enumerate(lines, 1)
    )


def without_numbers(text):
    return re.sub(r"(\[REDACTED:[a-z-]+):\d+", r"\1", text)


def texts_of(case):
    value = shapes.make(case["shape"], random.Random(0)) if "shape" in case else ""
    return [step if isinstance(step, str) else step[-1] for step in shapes.fill(case["steps"], value)]


@pytest.mark.parametrize("frame", FRAMES)
def test_each_case_gives_the_same_result_behind_a_frame(frame):
    differing = []
    for text in (text for case in CASES for text in texts_of(case) if text):
        expected = framed(mask(text, Rules()), frame)
        if without_numbers(found := mask(framed(text, frame), Rules())) != without_numbers(expected):
            differing.append((found, expected))

    assert differing == []


def test_each_case_gives_the_same_result_with_windows_line_ends():
    texts = [f"{text}\n" for case in CASES for text in texts_of(case) if text and "\r" not in text]
    texts += [f"{command} swordfish\n" for command in ("htpasswd -b users ann", "net user ann")]

    for text in texts:
        assert mask(text.replace("\n", "\r\n"), Rules()).replace("\r\n", "\n") == mask(text, Rules())


@pytest.mark.parametrize("width", [61, 80, 120])
def test_a_token_that_a_terminal_has_wrapped_goes_whole(width):
    parts = [{"alg": "HS256", "typ": "JWT"}, {"sub": characters(90), "admin": True}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    token = ".".join([*encoded, characters(43)])
    line = f"received {token} just now"

    redacted = mask("\n".join(line[start : start + width] for start in range(0, len(line), width)), Rules())

    assert not recoverable(token, redacted, 8) and redacted.startswith("received ")


def test_a_hash_that_a_table_has_wrapped_goes_whole():
    hashed = "$2b$12$" + characters(53)
    rows = zip(["1", "", ""], textwrap.wrap(hashed, 22), ["ann", "", ""], strict=True)
    table = "│ id │ hash │ name │\n" + "".join(
        f"│ {key:2} │ {piece:22} │ {name:4} │\n" for key, piece, name in rows
    )

    redacted = mask(table, Rules())

    assert not recoverable(hashed[7:], redacted, 6) and "ann" in redacted


def test_a_dummy_is_replaced_at_most_where_it_stands_as_a_secret():
    rules = Rules(known=frozenset(["test-key"]))

    redacted = mask(
        ["OPENAI_API_KEY=test-key PORT=3001", "Why is 'test-key' refused? I tried test-key"], rules
    )

    assert redacted[0].endswith(" PORT=3001") and "REDACTED" not in redacted[1]


def test_a_default_goes_without_the_expression_around_it():
    line = "password: process.env.DB_PASSWORD || '{}',"

    assert mask(line.format("postgres"), Rules()) == line.format("postgres")
    assert mask(line.format(password()), Rules()) == line.format("[REDACTED:password:1]")


def test_no_part_of_a_word_is_replaced():
    redacted = mask(["password: 'kennwortfeldname'", "kennwortfeldnamen, kennwortfeldname\\xE4"], Rules())

    assert "REDACTED" in redacted[0] and "REDACTED" not in redacted[1]


def test_an_env_file_whose_lines_end_in_a_bare_cr_is_read():
    assert ("B_SECRET", "second") in known.dotenv_variables("A_SECRET=first\rB_SECRET=second\r")
