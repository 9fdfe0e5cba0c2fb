"""Automatic sharing, with the real host."""

import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.conversations import assert_in_order_and_paired
from tests.support.hosts import Acp, wait_until
from tests.support.model import Reply, bash, call
from tests.support.programs import require_product_in_sandbox
from tests.support.systems import IS_WINDOWS
from tests.support.working import sessions_on


def write(name, text):
    return call("write", file_path=name, content=text)


@pytest.mark.main_job
def test_a_teammate_pulls_loads_and_has_the_conversation_behind_the_code_and_no_more(release, author, model):
    author.dsh("install", "--auto")
    teammate = author.clone_as("teammate")
    model.script = {
        "FIRST": [write("retry.py", "RETRIES = count(3)\n"), Reply("THE SUMMARY")],
        "LETTER": [write("letter.txt", "Dear Globex\n")],
        "THIRD": [write("timeout.py", "TIMEOUT = seconds(5)\n")],
    }
    with Acp(release, author, model) as host:
        session = host.new()
        host.prompt(session, "FIRST")
        host.prompt(session, "LETTER")

        assert "turn 1" in author.sh("git add retry.py; git commit -qm Retry; git push -q").err
        assert "THE SUMMARY" in sessions_on(author)
        assert "LETTER" not in sessions_on(author) and "Globex" not in sessions_on(author)

        host.prompt(session, "THIRD")
        assert "turns 1-3" in author.sh("git add timeout.py; git commit -qm Timeout; git push -q").err

    teammate.git("pull", "-q")
    (loaded,) = teammate.dsh("load", "--format", release.format, "--json").json["results"]
    with Acp(release, teammate, model) as host:
        host.resume(loaded["id"])
        host.prompt(loaded["id"], "FOURTH")
    assert_in_order_and_paired(model, ["FIRST", "THE SUMMARY", "THIRD", "FOURTH"])


def test_a_mended_hole_on_a_local_branch_and_a_rewound_paste_stay_here(newest, author, model):
    author.dsh("install", "--auto")
    model.script = {
        "HOLE": [
            bash("git switch -qc hole && echo 'check_the_signature()' >> README && git commit -qam Hole")
        ],
        "TYPO": [bash("git switch -q main && echo 'spelled = rightly()' > typo.py")],
        "GOOD": [write("good.py", "good = change(1)\n")],
    }
    with Acp(newest, author, model) as host:
        for session, prompts in ((host.new(), ("HOLE", "TYPO")), (pasted := host.new(), ("GOOD", "PASTE"))):
            for prompt in prompts:
                host.prompt(session, prompt)
    author.dsh("rewind", pasted, "--to-turn", "1", "--yes")

    told = author.sh("git add -A; git commit -qm Work; git push -q").err

    assert len(told.splitlines()) == 2 and "turn 1 has a change to README" in told
    assert "GOOD" in sessions_on(author)
    assert not any(word in sessions_on(author) for word in ("HOLE", "signature", "TYPO", "PASTE"))


@pytest.fixture
def tmp_path():
    """The sandbox hides /tmp."""
    with tempfile.TemporaryDirectory(dir=None if IS_WINDOWS else "/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def served(author, tmp_path):
    """The remote, behind a port on loopback. A sandboxed agent cannot write its folder."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack", "--reuseaddr"]
    program = f"{author.git('--exec-path')}/git-daemon"
    with subprocess.Popen([program, *options, f"--base-path={tmp_path}"], env=author.env) as daemon:
        author.git("remote", "set-url", "origin", f"git://127.0.0.1:{port}/origin.git")
        wait_until(lambda: author.run("git", "ls-remote", status=None).status == 0)
        yield
        daemon.terminate()


def test_the_agent_commits_and_pushes_from_its_sandbox(newest, author, model, served):
    require_product_in_sandbox()
    author.dsh("install", "--auto")
    ship = (
        "touch $DSH_HOME/escaped; echo 'shipped = by(agent)' >> README && git commit -qam Ship && git push -q"
    )
    model.script = {"SHIP": [bash(ship), Reply("THE SUMMARY")]}

    with Acp(newest, author, model, mode="workspace-write") as host:
        host.prompt(host.new(), "SHIP")

    assert "dsh-git: shared" in model.last_history, model.last_history[-900:]
    assert "shared no session" not in model.last_history, model.last_history[-900:]
    assert not (author.home / "escaped").exists()
    assert "SHIP" in sessions_on(author) and "THE SUMMARY" not in sessions_on(author)
    author.sh("git commit -q --allow-empty -m Later; git push -q")
    assert "THE SUMMARY" in sessions_on(author)
