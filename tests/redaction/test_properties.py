import base64
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_git.errors import InvalidDataError
from dsh_git.exports import export_scrub, reader
from dsh_git.redaction.redactor import Rules, mask
from tests.bench import corpus, scoring
from tests.support.logs import Log, streamed_text
from tests.support.secrets import recoverable, token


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
