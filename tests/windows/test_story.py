"""The main job, with nothing but Git, Python and DSH. CI also runs it on Windows, under Wine."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.clones import Clone
from tests.support.hosts import Acp
from tests.support.model import Reply, call
from tests.support.secrets import token
from tests.support.systems import IS_WINDOWS

LOGIN = "".join(f"line_{number} = {number}\r\n" for number in range(12))
only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows has this")


@pytest.fixture
def author(tmp_path):
    clone = Clone(tmp_path / "my 项目" / "app")
    clone.git("init", "-q")
    clone.git("config", "core.autocrlf", "true")
    clone.git("init", "-q", "--bare", "../origin.git")
    clone.git("remote", "add", "origin", clone.root.parent / "origin.git")
    clone.commit({"src/login.py": LOGIN, ".gitignore": "notes.txt\r\n"})
    clone.git("push", "-qu", "origin", "main")
    return clone


def edit(old, new):
    path = os.path.join("src", "login.py")
    return [call("read", file_path=path), call("edit", file_path=path, old_string=old, new_string=new)]


def test_a_session_is_shared_continued_rolled_back_rewound_and_restored(newest, author, model):
    secret = token()
    private = "Globex pays 4,821 a seat from March"
    author.write({"notes.txt": f"{private}\r\n"})
    author.dsh("install")
    model.script = {
        "FIRST": [
            call("read", file_path="NOTES.txt" if IS_WINDOWS else "notes.txt"),
            *edit("line_2 = 2", "retries = count(3)"),
        ],
        "SECOND": [
            call("write", file_path="docs/说明.md", content="Retry three times.\n"),
            Reply("Written."),
        ],
    }
    with Acp(newest, author, model) as host:
        session = host.new()
        host.prompt(session, f"FIRST 修复登录 with {secret}")
        host.prompt(session, "SECOND")
    assert private in model.last_history and "retries = count(3)\r\n" in author.read("src/login.py")

    author.dsh("save")
    (export,) = author.exports()
    export.write_bytes(export.read_bytes().replace(b"Written.", f"Written with {token()}.".encode()))
    author.commit(message="Retry")
    author.git("push", "-q")
    author.dsh("push")
    assert f"Dsh-Session: {session}" in author.git("log", "-1")
    pushed = author.objects("../origin.git")
    assert "修复登录" in pushed and not any(text in pushed for text in (secret, secret[:4], private))

    teammate = author.clone_as("teammate", "--config", "core.autocrlf=true")
    teammate.dsh("fetch")
    assert ": clean" in teammate.dsh("check").out
    assert "FIRST 修复登录" in teammate.dsh("blame", os.path.join("src", "login.py:3")).out
    (loaded,) = teammate.dsh("load", "--json").json["results"]
    with Acp(newest, teammate, model) as host:
        host.resume(loaded["id"])
        host.prompt(loaded["id"], "THIRD")
    assert "FIRST 修复登录" in model.last_history and "THIRD" in model.last_history

    by_hand = LOGIN.replace("line_10 = 10", "by_hand = 10")
    with_both = by_hand.replace("line_2 = 2", "retries = count(3)")
    author.write({"src/login.py": with_both})
    author.dsh("rollback", session, "--yes")
    assert author.read("src/login.py") == by_hand and not author.exists("docs")
    author.dsh("rollback", "--undo", "--yes")
    assert author.read("src/login.py") == with_both

    rewound = author.dsh("rewind", session, "--to-turn", 1, "--yes", "--json").json["id"]
    assert author.read("src/login.py") == with_both and not author.exists("docs")

    author.dsh("delete", rewound, session, "--yes")
    assert author.read("src/login.py") == with_both  # What was committed stays.
    assert session not in author.dsh("sessions", "--json").out
    author.dsh("restore", session)
    assert session in author.dsh("sessions", "--json").out
    copies = author.dsh("recover", "--json").json["copies"]
    (copy,) = [row["id"] for row in copies if row["path"] == "docs/说明.md"][:1]
    author.dsh("recover", "--from", copy, "--yes", "docs/说明.md")
    assert author.read("docs/说明.md") == "Retry three times.\n"


def track(clone, code, *words):
    clone.dsh("install", "--no-host")
    clone.dsh("track", "fix", "--", sys.executable, "-c", code, *words)


def test_a_read_only_file_is_rolled_back_after_a_command_that_names_another_drive(author):
    code = (
        "import os; [(open(name, 'w').write('x'), os.chmod(name, 0o444)) for name in ('new', 'src/login.py')]"
    )
    track(author, code, sys.executable)

    author.dsh("rollback", "fix", "--yes", "--uncertain", "undo")

    assert not author.exists("new") and author.read("src/login.py") == LOGIN
    assert (author.root / "src/login.py").stat().st_mode & stat.S_IWRITE


@only_on_windows
def test_a_file_that_another_program_holds_open_is_no_conflict(author):
    track(author, "open('src/login.py', 'w').write('x')")
    rollback = ("rollback", "fix", "--yes", "--uncertain", "undo")

    with open(author.root / "src/login.py", "rb"):
        refused = author.dsh(*rollback, status=3)

    assert "another program has src/login.py open" in refused.err and "conflict" not in refused.text
    author.dsh(*rollback)
    assert author.read("src/login.py") == LOGIN


def test_a_git_in_the_worktree_is_never_run(author):
    impostor = author.root / ("git.exe" if IS_WINDOWS else "git")
    impostor.write_bytes(Path(sys.executable).read_bytes() if IS_WINDOWS else b"#!/bin/sh\nexit 9\n")
    impostor.chmod(0o755)

    author.dsh("list", env={"PATH": os.pathsep.join([".", author.env["PATH"]])})


@pytest.mark.parametrize("home", ["$env:USERPROFILE", "$env:UserProfile", "$HOME", "~"])
def test_a_file_in_the_home_folder_is_withheld_however_powershell_names_it(author, home):
    (author.user_home / "pin.txt").write_bytes(b"tulip 4821\r\n")
    log = author.session().tool("pwsh", {"command": rf"Get-Content {home}\pin.txt"}, "tulip 4821")
    log.store(author.home)

    author.dsh("save")

    assert "tulip" not in str(author.export())


@only_on_windows
def test_the_demo_runs_and_prints_plain_lines(author):
    assert "\\r\n" not in author.dsh("demo").out


def test_an_argument_reaches_a_tracked_command_as_it_was_given(author):
    author.dsh("install", "--no-host")
    words = ["*", "~", "$PATH", "%PATH%"]

    done = author.dsh("track", "fix", "--", sys.executable, "-c", "import sys; print(*sys.argv[1:])", *words)

    assert done.out.split() == words


@only_on_windows
def test_a_tracked_command_may_be_a_batch_file_as_npm_is(author):
    author.dsh("install", "--no-host")
    (author.user_home / "greet.cmd").write_bytes(b"@echo hello\r\n")
    path = os.pathsep.join([str(author.user_home), author.env["PATH"]])

    assert "hello" in author.dsh("track", "fix", "--", "greet", env={"PATH": path}).out


@only_on_windows
def test_a_file_may_be_named_in_another_letter_case(author):
    author.commit({"src/App.py": "old\n"})
    author.agent("fix", writes={"src/App.py": "new\n"})

    author.dsh("rollback", "fix", "--yes", "--", r"SRC\app.py")

    assert author.read("src/App.py") == "old\n"


def test_a_job_that_a_call_left_running_is_stopped_and_a_persons_is_not(author):
    waits = [sys.executable, "-c", "import time; time.sleep(300)"]
    starts_job = (
        "import subprocess, sys; quiet = subprocess.DEVNULL;"
        "print(subprocess.Popen(sys.argv[1:], stdin=quiet, stdout=quiet, stderr=quiet).pid)"
    )
    author.dsh("install", "--no-host")
    own = psutil.Popen(waits, cwd=author.root, env=author.env)
    job = psutil.Process(int(author.dsh("track", "fix", "--", sys.executable, "-c", starts_job, *waits).out))
    try:
        author.dsh("rollback", "fix", "--yes")

        assert not job.is_running() or job.status() == psutil.STATUS_ZOMBIE
        assert own.poll() is None
    finally:
        for process in (job, own):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        own.wait()


def test_a_sessions_rename_to_another_letter_case_is_undone(author):
    # Wine renames to another letter case only in two steps.
    track(author, "import os; os.rename('src/login.py', 'src/x'); os.rename('src/x', 'src/Login.py')")
    assert os.listdir(author.root / "src") == ["Login.py"]

    author.dsh("rollback", "fix", "--yes", "--uncertain", "undo")

    assert os.listdir(author.root / "src") == ["login.py"] and author.read("src/login.py") == LOGIN


@only_on_windows
@pytest.mark.parametrize(("old", "new"), [("src/login.py", "src/Login.py"), ("src", "Src")])
def test_a_persons_rename_to_another_letter_case_is_named_and_can_be_accepted(author, old, new):
    edited = LOGIN + "more = 1\r\n"
    author.agent("fix", writes={"src/login.py": edited})
    (author.root / old).rename(author.root / "x").rename(author.root / new)

    report = author.dsh("rollback", "fix", "--yes", status=1)

    assert f"{new} is there" in report.out and "conflict" not in report.text.lower()
    author.dsh("rollback", "fix", "--yes", "--force")
    assert author.read("src/login.py") == edited
