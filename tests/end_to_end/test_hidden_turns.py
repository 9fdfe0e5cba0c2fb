"""A session with a hidden turn goes on in a real host."""

import re
import shutil

import pytest

from tests.conftest import RELEASES
from tests.support.conversations import (
    SESSION,
    assert_in_order_and_paired,
    compacted,
    load,
    resume_twice,
    work,
)
from tests.support.hosts import Acp
from tests.support.logs import all_text, stored_logs

OLD_RELEASES = [release for release in RELEASES if release.format < 4]


@pytest.mark.parametrize("hidden", [1, 2])
def test_a_session_with_a_hidden_turn_resumes_and_the_model_gets_none_of_its_calls(
    release, repo, model, hidden
):
    work(release, repo, model)
    repo.dsh("save", SESSION, "--hide-turn", hidden)
    gone = ["FIRST|Looking|Two at once|CHILD|child's report|Answered", "SECOND|cut off"][hidden - 1]
    assert not re.search(gone, all_text(repo.export()["events"]) + all_text(repo.export()["children"]))

    resume_twice(release, repo, model, load(repo, SESSION)["id"])

    assert_in_order_and_paired(model, ["THIRD", "Third answer.", "FOURTH", "FIFTH"])
    assert not re.search(gone, model.last_history)
    assert ("call_" in model.last_history) == (hidden == 2)


def test_a_summary_of_a_hidden_turn_goes_with_it(release, repo, model):
    session = compacted(release, repo, model)
    repo.dsh("save", session, "--hide-turn", "1")
    assert not re.search("OLD|old output|SUMMARY", all_text(repo.export()["events"]))

    resume_twice(release, repo, model, load(repo, session)["id"])

    assert_in_order_and_paired(model, ["LAST", "FOURTH", "FIFTH"])


@pytest.mark.parametrize("old", OLD_RELEASES, ids=lambda old: old.version)
def test_what_was_taken_out_stays_out_when_the_host_migrates_the_log(old, under_node, repo, model):
    work(old, repo, model)
    repo.dsh("save", SESSION, "--hide-turn", "1")
    repo.sh("sed -i '0,/Third answer/s//Another answer/' .dsh-sessions/*")  # In one of its places.
    copy = load(repo, *repo.exports())["id"]

    with Acp(under_node, repo, model) as host:
        for session in (SESSION, copy):
            host.resume(session)
            host.prompt(session, "AFTER the upgrade")
    assert stored_logs(repo.home)[SESSION].with_name("session.v4.jsonl.zstd").exists()
    repo.dsh("save", SESSION)

    export = repo.export()
    text = all_text(export["events"]) + all_text(export["children"])
    assert export["session"]["version"] == 4 and "AFTER" in text and "Another answer" in text
    assert not re.search("FIRST|Looking|CHILD|Third answer", text)
    shutil.rmtree(repo.home / "sessions")
    resume_twice(under_node, repo, model, load(repo, *repo.exports())["id"])


def test_hiding_the_hosts_own_words_breaks_no_log(release, repo, model):
    words = "append git dsh session v1 1 user text stop completed tool model step next initial read plugin"
    work(release, repo, model)
    with Acp(release, repo, model) as host:
        host.resume(SESSION)
        host.prompt(SESSION, words)

    repo.dsh("save", SESSION, *(f"--hide={word}" for word in words.split()))

    repo.dsh("check")
    resume_twice(release, repo, model, load(repo, *repo.exports())["id"])
    assert_in_order_and_paired(model, ["FIRST", "THIRD", "FIFTH"])
