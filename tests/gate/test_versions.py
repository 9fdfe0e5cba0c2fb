"""Scanning the versions of a session together finds just what scanning each alone finds."""

import io
import random

import pytest

from dsh_git import eventlog, exports
from dsh_git.errors import InvalidDataError
from dsh_git.exports import log_scan
from dsh_git.redaction import Rules
from tests.support.logs import Log, pieces
from tests.support.secrets import token

WORDS = "the cache misses whenever a request has a trailing slash so normalise it first".split()


def read(log):
    return exports.read(io.BytesIO(log.text().encode()))


def as_saved(log):
    return b"".join(read(log).chunks()).decode()


def versions(generator, values):
    """A session as it grows, is cut in the middle of a reply, and has old texts changed."""
    log = Log("/work/app", "Fix the cache")

    def text():
        value = generator.choice(values)
        extras = [value, f"DB_PASSWORD={value}", token(), "[REDACTED:password:1]", value[:9]]
        return " ".join([*generator.sample(WORDS, 8), *(one for one in extras if generator.random() < 0.03)])

    found = []
    for _ in range(8):
        log.user(text()).tool("bash", {"command": "make"}, text()).assistant(pieces(text()))
        if generator.random() < 0.3:
            prompt = generator.choice([event for event in log.events if event["type"] == "user/message"])
            prompt["data"]["content"][0]["text"] = text()
        if generator.random() < 0.2:
            log.add("session/title", {"title": f"Use the password of the staging box {values[0][:4]}"})
        whole = log.events
        log.events = whole[: len(whole) - generator.choice([0, 0, 2, 4])]
        found.append(log.text() if generator.random() < 0.1 else as_saved(log))
        log.events = whole
    return found


@pytest.mark.parametrize("seed", range(40))
def test_each_version_has_the_findings_of_its_own_scan(seed, monkeypatch):
    generator = random.Random(seed)
    monkeypatch.setattr(eventlog, "BATCH_BYTES", generator.choice([300, 3000, 300_000]))
    values = ["".join(generator.choices("abcdefghjkmnpqrstuvwxyzABCDEFGH23456789", k=18)) for _ in range(2)]
    rules = Rules(known=frozenset(values[: seed % 2]))
    texts = versions(generator, values)
    texts = generator.choice([texts, texts[::-1], generator.sample(texts, len(texts))])
    scanner = exports.VersionScanner()

    for text in texts:
        together = scanner.read(io.BytesIO(text.encode()))
        alone = exports.read(io.BytesIO(text.encode()))
        assert list(together.conversation.events) == list(alone.conversation.events)
        found = scanner.scrub(together, rules), exports.scrub(alone, rules, settle=False)
        assert len({repr((one.findings, sorted(one.values), sorted(one.ordinary))) for one in found}) == 1


def test_an_event_is_read_once_however_many_versions_have_it(monkeypatch):
    seen = []
    add = log_scan._Reader._add
    monkeypatch.setattr(log_scan._Reader, "_add", lambda self, group: (seen.extend(group), add(self, group)))
    scanner = exports.VersionScanner()
    log = Log("/work/app")

    for number in range(10):
        scanner.scrub(read(log.user(f"Prompt {number}").assistant(["Done", "."])), Rules())

    assert sum(event["type"] == "user/message" for event in seen) == 10


@pytest.mark.parametrize("rest", ["]}", '{"type":"x","seq":0,"time":1,"data":{}}]}', ""])
def test_damage_right_after_known_events_is_reported_as_it_would_be_alone(rest):
    text = as_saved(Log("/work/app").user("One").assistant(["Done"]))
    scanner = exports.VersionScanner()
    scanner.read(io.BytesIO(text.encode()))
    damaged = (text[: text.rindex("\n]")] + ",\n" + rest).encode()

    errors = []
    for read_it in (scanner.read, exports.read):
        with pytest.raises(InvalidDataError) as caught:
            read_it(io.BytesIO(damaged))
        errors.append((str(caught.value.reason), caught.value.line))
    assert errors[0] == errors[1]
