"""Scanning in stretches gives what one scan would, and its work grows with what is new."""

import io
import operator
import os
import random

import pytest

from dsh_git import exports, second_process
from dsh_git.errors import InvalidDataError
from dsh_git.exports import CleanStretches
from dsh_git.redaction import Rules, detector
from tests.bench import workloads
from tests.support.clones import Clone
from tests.support.hosts import wait_until
from tests.support.logs import Log, pieces
from tests.support.secrets import characters, password, recoverable, token


def lengthened(log, turns):
    words = random.Random(1)
    for turn in range(log.turn, log.turn + turns):
        log.user(f"Step {turn}").assistant(pieces(" ".join(words.choices(["cache", "key", "miss"], k=200))))
        log.tool(
            "read", {"file_path": "a"}, "".join(f"line {turn}.{line} of a file\n" for line in range(900))
        )
    return log


def read(log):
    return exports.read(io.BytesIO(log.text().encode()))


@pytest.fixture
def scanned(monkeypatch):
    """The bytes that our rules are run over, all in this process."""
    sizes, own_hits = [], detector.own_hits
    monkeypatch.setattr(second_process, "_SECONDS_WORTH_SHARING", float("inf"))
    monkeypatch.setattr(
        detector, "own_hits", lambda batch, rules: sizes.append(len(batch.joined)) or own_hits(batch, rules)
    )
    return sizes


def test_the_work_of_a_scan_grows_with_the_session_and_that_of_the_next_does_not(scanned):
    first, second = {}, {}
    for turns in (40, 160):
        log = lengthened(Log(version=0), turns)
        clean = exports.scrub(read(log), Rules(), known_clean=CleanStretches("rules")).clean_stretches
        first[turns], scanned[:] = sum(scanned), []
        exports.scrub(read(log.user("One more")), Rules(), known_clean=clean)
        second[turns], scanned[:] = sum(scanned), []

    assert first[160] < 4.4 * first[40] and second[160] < first[160] / 5


@pytest.mark.parametrize("later", ["named", "known", "rule"])
def test_a_secret_that_is_found_later_leaves_the_turns_that_are_not_scanned_again(repo, later):
    secret, log = f"Zq{characters(14)}", lengthened(Log(repo.root), 20)
    log.assistant(pieces(f"It printed {secret} there"))
    lengthened(log, 30).store(repo.home)
    repo.dsh("save")
    assert secret in repo.exports()[0].read_text(encoding="utf-8")

    log.user(f"DB_PASSWORD={secret}" if later == "named" else "More").store(repo.home)
    repo.write(
        {".dsh-git.yaml": "rules:\n  - {kind: ours, pattern: 'Zq\\w{14}'}\n"} if later == "rule" else {}
    )
    repo.dsh("save", env={"DB_PASSWORD": secret} if later == "known" else {})

    assert not recoverable(secret, repo.exports()[0].read_text(encoding="utf-8"))


@pytest.mark.parametrize("seed", range(4))
def test_two_processes_and_an_earlier_scan_give_the_same_bytes_as_one_fresh_scan(monkeypatch, seed):
    log, chance = lengthened(Log(version=seed % 2 * 4), 30), random.Random(seed)
    texts = [
        f"token: {password()}",
        f"password: {password()}",
        token(),
        "pass: plumtree",
        "in plumtree/a.py",
        password(),
    ]
    clean = CleanStretches("rules")
    for _ in range(3):
        log.assistant(pieces(chance.choice(texts))).user(chance.choice(texts))
        fresh, shared = read(lengthened(log, 30)), read(log)
        monkeypatch.setattr(second_process, "_SECONDS_WORTH_SHARING", float("inf"))
        exports.scrub(fresh, Rules())
        monkeypatch.setattr(second_process, "_SECONDS_WORTH_SHARING", 0)
        clean = exports.scrub(shared, Rules(), known_clean=clean).clean_stretches

        assert [*fresh.chunks()] == [*shared.chunks()] and clean.stretches


def test_a_helper_does_its_tasks_in_another_process_and_its_death_loses_none(caplog):
    other = second_process.Helper(operator.call)
    begun = other.begin(os.getpid)
    wait_until(begun.is_done)
    assert begun.result() != os.getpid()

    other.close()
    (dead := second_process.Helper(abs))._line.submit(lambda: dead._process.kill()).result()

    wait_until((begun := dead.begin(-2)).is_done)

    assert begun.result() == dead.begin(-2).result() == 2
    assert caplog.text.count("second process has ended") == 1
    dead.close()


@pytest.mark.parametrize("twice", ['"a":"x","a":"y"', '"a" : "x", "\\u0061":"\\u0022\\u0022\\u0022\\u0022"'])
def test_a_duplicate_key_among_many_events_is_refused_with_its_line(twice):
    log = lengthened(Log(), 3).add("note", {"here": 1}).user("After").user("More")
    text = log.text().replace('"here":1', twice).replace('},{"type"', '},\n{"type"')

    with pytest.raises(InvalidDataError) as refused:
        exports.read(io.BytesIO(text.encode()))

    assert (
        refused.value.reason.code == "duplicate-key"
        and refused.value.line == text[: text.index(twice)].count("\n") + 1
    )


@pytest.mark.parametrize("command", ["log", "list", "status"])
def test_git_is_started_no_more_often_for_more_refs(tmp_path, command):
    calls = []
    for count in (5, 50):
        (clone := Clone(tmp_path / str(count) / "app")).git("init", "-q")
        workloads.team(clone, count)
        clone.dsh(command, env={"GIT_TRACE": str(trace := clone.user_home / "trace")}, status=None)
        calls.append(trace.read_text(encoding="utf-8").count("built-in: git"))

    assert calls[0] == calls[1] > 0


def test_a_word_that_is_typed_as_a_password_later_leaves_an_earlier_turn_too():
    log = lengthened(lengthened(Log(), 20).user("swordfish"), 20)
    clean = exports.scrub(read(log), Rules(), known_clean=CleanStretches("rules")).clean_stretches
    log.tool("browser_type", {"element": "Password field", "text": "swordfish"}, "Typed")

    exports.scrub(export := read(log), Rules(), known_clean=clean)

    assert b"swordfish" not in b"".join(export.chunks())
