"""The guide in docs/secrets.md, followed with three clones."""

import re

import pytest

LEAK = "zq-4471-umber"  # No rule knows it, until the team adds one.


@pytest.fixture
def team(author):
    """The author leaked. One teammate has continued and pushed, and another has continued and only saved."""
    log = author.session(f"Connect with {LEAK} and tell me").tool(
        "bash", {"command": f"db {LEAK}"}, "Connected"
    )
    log.store(author.home)
    author.dsh("save")
    author.dsh("push")
    pusher, saver = author.clone_as("pusher"), author.clone_as("saver")
    copies = [clone.continues(log.id, f"Is {LEAK} right?") for clone in (pusher, saver)]
    for clone in (pusher, saver):
        clone.dsh("install", "--no-host")
        clone.dsh("save")
    pusher.dsh("push")
    return author, pusher, saver, log, *copies


def reachable(clone):
    return clone.git("log", "-p", "--all", cwd="../origin.git")


def test_after_the_guide_the_secret_is_on_no_ref_and_does_not_come_back(team):
    author, pusher, saver, log, pushed, saved = team
    author.write({".git/info/exclude": ".env\n", ".env": f"LEAKED_SECRET={LEAK}\n"})
    author.dsh("redact", ".dsh-sessions")

    told = author.dsh("retract", log.id, "--keep", "--yes").out
    (command,) = re.findall("afterwards run `git dsh (.*)`", told)
    assert pushed.id[-8:] in command
    author.dsh(*command.split(), "--yes")
    assert LEAK not in reachable(author)

    saver.dsh("push")
    for clone, copy in ((pusher, pushed), (saver, saved)):
        clone.dsh("fetch")
        copy.user(f"Once more: {LEAK}").store(clone.home)
        clone.dsh("save")
        clone.dsh("push")
        assert LEAK not in str(clone.export()) and "Connect with [REDACTED:" in str(clone.export())
    assert LEAK not in reachable(author) and "Once more" in reachable(author)


def test_a_session_that_was_withdrawn_whole_does_not_come_back_through_a_continuation(team):
    author, _, saver, log, _, saved = team
    author.dsh("retract", log.id, "--yes")

    saver.dsh("push")

    shared = author.git("log", "-p", f"refs/dsh/sessions/{saved.id}", cwd="../origin.git")
    assert "Connect" not in shared and "login bug" not in shared and "right?" in shared


def test_neither_a_plain_push_nor_a_branch_with_the_old_export_brings_the_secret_back(team):
    author, _, saver, log, _, _ = team
    author.write({".git/info/exclude": ".env\n", ".env": f"LEAKED_SECRET={LEAK}\n"})
    author.dsh("retract", log.id, "--keep", "--yes")

    assert "retracted" in saver.sh("git push origin 'refs/dsh/sessions/*:refs/dsh/sessions/*'", status=1).err
    saver.commit()
    assert "retracted" in saver.sh("git push", status=1).err
