import json

import pytest

from dsh_git import limits
from dsh_git.compression import zstd
from dsh_git.errors import InvalidDataError
from dsh_git.host import logs, store
from tests.support.logs import Log
from tests.support.systems import has_mode


@pytest.mark.parametrize(
    ("cwd", "name"),
    [
        ("/home/dev/app", "--home-dev-app--"),
        ("C:\\Users\\dev", "--C-Users-dev--"),
        ("/a b/项😀", "--a~0020b-~9879~D83D~DE00--"),
        ("/", "--root--"),
        ("/" + "x" * 300, f"--{'x' * 251}--"),
    ],
)
def test_project_folders_are_named_as_the_host_names_them(cwd, name):
    assert store.project_name(cwd) == name


@pytest.mark.parametrize("compressed", [True, False])
def test_a_torn_tail_gives_every_whole_event_before_it(tmp_path, compressed):
    log = Log().user("one \u2028 two \ud83d").assistant(["a", "b"])
    path = log.store(tmp_path, compressed=compressed)
    whole = path.read_bytes()

    for cut in range(1, 40):
        path.write_bytes(whole[:-cut])
        assert list(logs.read(path).events) == log.events[:-1]
    path.write_bytes(whole + bytes(300))
    assert list(logs.read(path).events) == log.events


def test_packed_rows_and_ranges_are_expanded(tmp_path):
    step = {"turn": 1, "step": 1, "index": 0}
    rows = [
        {
            "type": "text-chunks",
            "seq0": 0,
            "time0": 10,
            "data": {**step, "dt": [2, 3], "texts": ["a", "b", "c"]},
        },
        {
            "type": "tool-call-chunks",
            "seq0": 3,
            "time0": 20,
            "data": {**step, "dt": [], "id": "c", "args": ["{}"]},
        },
        {"type": "assistant/message", "seq": 4, "time": 21, "data": {}, "sourceEventSeqs": [[0, 2], 3]},
    ]

    events = list(logs.read(Log(version=0).store(tmp_path, rows=rows)).events)

    assert [(event["seq"], event["time"]) for event in events] == [
        (0, 10),
        (1, 12),
        (2, 15),
        (3, 20),
        (4, 21),
    ]
    assert events[1]["data"]["chunk"] == {"type": "text-delta", "index": 0, "text": "b"}
    assert events[3]["data"]["chunk"] == {
        "type": "tool-call-delta",
        "index": 0,
        "id": "c",
        "argumentsDelta": "{}",
    }
    assert events[4]["sourceEventSeqs"] == [0, 1, 2, 3]


def test_a_range_cannot_expand_past_the_log(tmp_path):
    rows = [{"type": "x", "seq": 0, "time": 1, "data": {}, "sourceEventSeqs": [[0, 10**12]]}]

    with pytest.raises(InvalidDataError, match="do not come before"):
        logs.read(Log().store(tmp_path, rows=rows))


def test_a_log_that_expands_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EVENT_BYTES", limits.MIB)
    path = Log().store(tmp_path)
    path.write_bytes(path.read_bytes() + zstd.compress(b" " * 4 * limits.MIB))

    with pytest.raises(InvalidDataError, match="over the limit"):
        logs.read(path)


def test_the_highest_generation_counts(repo):
    old = repo.session("old", version=0)
    Log(repo.root, id=old.id).user("migrated").store(repo.home)

    repo.dsh("save")

    assert repo.export()["session"]["version"] == 4


def test_one_bad_log_hides_no_other_and_an_unknown_format_is_not_called_damaged(repo):
    good = repo.session(title="Good")
    Log(repo.root).store(repo.home).write_bytes(b"not zstd")
    Log(repo.root, version=9).store(repo.home)

    listed = repo.dsh("sessions", "--json").json["sessions"]
    saved = repo.dsh("save", "--all", "--json", status=1).json

    problems = sorted(row["problem"].rpartition(".zstd: ")[2] for row in listed)
    assert problems[:2] == ["", "its compressed data is damaged"]
    assert problems[2].startswith("unknown DSH log format 9")
    assert [one["id"] for one in saved["results"]] == [good.id] and len(saved["failed"]) == 2


def test_the_first_frame_that_we_write_holds_only_the_header(repo):
    repo.write({".dsh-sessions/a.json": Log().user("Hi").text()})

    repo.dsh("load")

    (path,) = repo.home.glob("sessions/*/*/session.v4.jsonl.zstd")
    assert json.loads(zstd.ZstdDecompressor().decompress(path.read_bytes()))["type"] == "session"
    assert has_mode(path, 0o600) and has_mode(path.parent, 0o700)
