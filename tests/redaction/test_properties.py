import base64
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_git.errors import InvalidDataError
from dsh_git.exports import export_scrub, reader
from dsh_git.patterns import linear
from dsh_git.redaction import names
from dsh_git.redaction.redactor import Rules, mask
from tests.bench import corpus, scoring
from tests.support.logs import Log, streamed_text
from tests.support.secrets import characters, recoverable, token


def scrubbed(text):
    export = reader.read(io.BytesIO(text.encode()))
    findings = export_scrub.scrub(export, Rules()).findings
    return b"".join(export.chunks()).decode(), findings


planted = st.builds(
    lambda kind, seed: corpus.plant(kind, corpus.Maker(seed)), st.sampled_from(corpus.KINDS), st.integers()
)
noise = st.lists(
    st.sampled_from(
        [*'"\\{}[]:,= \n%\x1b\x00é😀\ud83d', "password", "\\n", "[REDACTED:x:1]", "token=", "1a2B"]
    )
).map("".join)


@given(cuts=st.lists(st.integers(0, 60)), version=st.sampled_from([0, 4]), finished=st.booleans())
def test_any_split_of_a_secret_is_found_and_the_stream_still_equals_its_message(cuts, version, finished):
    text, bounds = f"use {token()} now", sorted(cuts)
    parts = [text[start:end] for start, end in zip([0, *bounds], [*bounds, None], strict=True)]

    events = json.loads(scrubbed(Log(version=version).assistant(parts, finished=finished).text())[0])[
        "events"
    ]

    joined = streamed_text(events)
    assert joined == "use [REDACTED:github-pat:1] now"
    assert not finished or events[-1]["data"]["message"]["content"][0]["text"] == joined


@settings(max_examples=250)
@given(
    st.lists(st.tuples(planted, st.sampled_from(list(corpus.SETTINGS)), noise, noise), min_size=1, max_size=3)
)
def test_redaction_is_idempotent_and_leaves_a_valid_export(placements):
    log = Log().user("Hello")
    for (value, text), setting, before, after in placements:
        text = (
            (before + text + after).encode(errors="ignore").decode()
            if setting in ("percent", "base64")
            else before + text + after
        )
        corpus.SETTINGS[setting](log, text, value, corpus.Maker(0))

    once, _ = scrubbed(log.text())

    assert scrubbed(once) == (once, [])
    events = json.loads(once)["events"]
    assert [event["type"] for event in events] == [event["type"] for event in log.events]
    assert all(
        isinstance(json.loads(event["data"]["arguments"]), dict)
        for event in events
        if event["type"] == "tool/call"
    )


@given(
    st.recursive(
        noise | st.just(token()),
        lambda inner: st.lists(inner) | st.dictionaries(noise, inner) | inner.map(json.dumps),
    )
)
def test_a_token_is_found_at_any_depth_of_json(value):
    assert not recoverable(token(), json.dumps(mask([value], Rules())))


def test_the_corpus_is_cleaned():
    for case in corpus.cases(seed=7):
        totals, leaked, altered = scoring.score(case, scrubbed(case.log.text())[0])

        assert (leaked, altered, totals["damaged"]) == ([], [], 0)


def test_a_secret_in_a_header_a_key_or_a_child_is_found():
    log = Log(f"/work/{token(1)}").add("unknown", {token(2): [{"x": token(3)}]})
    child = log.child().user(token(4))

    text, findings = scrubbed(
        log.text(children=[{"session": child.header, "events": child.events}], extra=token(5))
    )

    assert not any(recoverable(token(seed), text) for seed in range(1, 6))
    assert {(one.subagent, one.event) for one in findings} == {(0, None), (0, 1), (1, None), (1, 1)}


def test_provider_data_is_kept_whole_or_dropped_whole():
    log = Log().assistant(["clean"], replayState={"signature": "c2lnbmVk"})
    log.assistant([token()], replayState={"signature": "b3RoZXI="}).assistant(
        ["x"], replayState={"signature": token(2)}
    )

    sources = [
        event["data"]["message"]["source"] for event in json.loads(scrubbed(log.text())[0])["events"][1:]
    ]

    assert [source.get("replayState") for source in sources] == [{"signature": "c2lnbmVk"}, None, None]


def test_base64_past_the_limit_is_refused_rather_than_passed():
    text = f"key {token()}".encode()
    for depth in range(1, 10):
        text = base64.b64encode(text)
        if depth <= 8:
            assert mask(text.decode(), Rules()) == "[REDACTED:github-pat:1]"

    with pytest.raises(InvalidDataError, match="base64 is nested"):
        mask(text.decode(), Rules())


_NAME_WORDS = """
    password passwd pwd pw psk pass phrase secret secrets token tokens key keys apikey auth credentials cred
    authorization pepper pin salt sk cookie pat hmac sid sessionid phpsessid senha motdepasse rootpw
    id db prod value api author signal x 2
""".split()
_SPELLINGS = [
    "_".join,
    "-".join,
    ".".join,
    "".join,
    lambda words: "_".join(words).upper(),
    lambda words: "".join(map(str.title, words)),
    lambda words: words[0] + "".join(map(str.title, words[1:])),
    lambda words: words[0] + "".join(words[1:]).upper(),
]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(_NAME_WORDS), min_size=1, max_size=4), st.sampled_from(_SPELLINGS))
def test_the_trigger_reaches_the_end_of_every_name_that_may_be_a_secrets(words, spell):
    name = spell(words)

    ends = [match.span()[1] for match in linear(names.TRIGGER).finditer(f"{name}=".encode())]

    assert len(name) in ends or not names.sensitivity(name)


@pytest.mark.parametrize("name", ["DB_PW_PROD", "admin_pw_2", "signing_sk_live"])
def test_a_short_word_for_a_secret_counts_in_the_middle_of_a_name(name):
    value = characters(24) + "7Qz"

    assert value not in mask(f'{name}="{value}"', Rules())


@pytest.mark.parametrize("word", ["author", "keyword", "signal", "passed", "session", "tokenize", "task"])
def test_a_word_that_only_holds_a_word_for_a_secret_is_not_judged(word):
    assert not linear(names.TRIGGER).search(f"{word} = 1".encode())


@pytest.mark.parametrize("sentence", ["My PIN is {}.", "the card's pin code was {}", "PIN码是{}"])
def test_a_pin_that_a_sentence_tells_is_redacted(sentence):
    digits = str(482_000 + 913)

    assert digits not in mask(sentence.format(digits), Rules())
