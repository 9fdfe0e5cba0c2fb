import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_git import limits
from dsh_git.errors import InvalidDataError
from dsh_git.exports import reader
from tests.support.logs import Log
from tests.support.secrets import recoverable, token

LOG = Log("C:\\Users\\dev\\app", "标题").user(f"héllo 😀 \ud83d {token()}").assistant(["a", "b"])
CLEAN = LOG.text()
SPELLINGS = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "indented-crlf": json.dumps(LOG.export(), indent=2).replace("\n", "\r\n").encode(),
    "sorted-keys": json.dumps(LOG.export(children=[]), sort_keys=True).encode(),
    "reversed-keys": json.dumps(dict(reversed(LOG.export().items()))).encode(),
    "powershell": (json.dumps(LOG.export(), ensure_ascii=False) + "\r\n").encode("utf-16", "surrogatepass"),
    "blank-lines": f"\n\n{CLEAN}\n\n".encode(),
}


def read(data):
    return reader.read(io.BytesIO(data))


@pytest.mark.parametrize("data", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_is_the_same_document(data, repo):
    assert list(read(data).conversation.events) == LOG.events
    assert reader.read_summary(io.BytesIO(data)) == reader.read_summary(io.BytesIO(CLEAN.encode()))
    repo.write({".dsh-sessions/a.json": data})

    assert [one["event"] for one in repo.dsh("check", "--json", status=1).json["problems"]] == [2]
    repo.dsh("redact", ".dsh-sessions")
    repo.dsh("check")
    assert repo.dsh("load", "--json").json["results"][0]["cwd"] == str(repo.root)
    assert not recoverable(token(), json.dumps(repo.export()))


BAD = {
    "empty": ("", "empty"),
    "cut": (CLEAN[:-40], "cut off"),
    "conflict": (CLEAN.replace('"events":[', '"events":[\n<<<<<<< HEAD\n'), "line 2: .* conflict"),
    "conflict-first": (f"<<<<<<< HEAD\n{CLEAN}", "conflict"),
    "gap": (CLEAN.replace('"seq":2', '"seq":7'), "gap in seq"),
    "export-format": (CLEAN.replace("/v1", "/v2"), "unknown export format dsh-session-git/v2"),
    "log-format": (CLEAN.replace('"version":4', '"version":5'), "unknown DSH log format 5"),
    "other-json": ('{"name": "app"}', "unknown format"),
    "duplicate": (CLEAN.replace('"role"', '"role":"x","role"'), "duplicate key"),
    "duplicate-top": (CLEAN.replace('"savedBy"', '"title":"x","savedBy"'), "duplicate key"),
    "trailing": (CLEAN + CLEAN, "text follows"),
    "no-events": (Log(title=None).text(), "no events"),
    "nan": (CLEAN.replace('"turn":1', '"turn":NaN'), "not finite"),
    "deep": (CLEAN.replace('"turn":1', '"turn":' + "[" * 200 + "]" * 200), "nested more than"),
    "deeper": (CLEAN.replace('"turn":1', '"turn":' + "[" * 100_000), "nested more than"),
    "extra-event-key": (CLEAN.replace('"seq":1,', '"seq":1,"x":1,'), "key that DSH refuses"),
    "lfs": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "LFS"),
    "forged-image": (LOG.text(attachments=[{"id": "sha256:0", "data": "dGV4dA=="}]), "not an image"),
}


@pytest.mark.parametrize(("text", "cause"), BAD.values(), ids=BAD)
def test_a_bad_export_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidDataError, match=cause):
        read(text.encode())


@pytest.mark.parametrize("command", ["check", "redact", "load", "show"])
def test_commands_name_the_bad_file_and_write_nothing(repo, command):
    repo.write({".dsh-sessions/cut.json": CLEAN[:-40]})

    result = repo.dsh(command, ".dsh-sessions/cut.json", status=1)

    assert "cut.json" in result.text and "cut off" in result.text
    assert repo.read(".dsh-sessions/cut.json") == CLEAN[:-40] and not repo.home.exists()


@given(st.integers(0, len(CLEAN) - 1))
def test_no_cut_passes(length):
    with pytest.raises(InvalidDataError):
        read(CLEAN[:length].encode())


@given(st.integers(0, 9000), st.text(max_size=30))
def test_a_buffer_may_end_anywhere(padding, text):
    log = Log(title="x" * padding).user(text).add("number", 123456789012345678901234567890)

    export = read(json.dumps(log.export(), ensure_ascii=False).encode())

    assert json.loads(b"".join(export.chunks()))["events"] == log.events


def test_the_summary_reads_only_the_head():
    stream = io.BytesIO(Log().user("x" * 3_000_000).text().encode())

    assert reader.read_summary(stream).title == "Fix the login bug"
    assert stream.tell() < 10_000


def test_limits_refuse_without_reading_on(repo, monkeypatch):
    with open(repo.root / "huge.json", "wb") as file:
        file.truncate(limits.EXPORT_BYTES + 1)
    assert "over the limit of 1 GiB" in repo.dsh("check", "huge.json", status=1).out

    monkeypatch.setattr(limits, "EVENT_BYTES", 10_000)
    with pytest.raises(InvalidDataError, match="one event is over the limit"):
        reader.read(stream := io.BytesIO(Log().user("x" * 1_000_000).text().encode()))
    assert stream.tell() < 50_000
