import hashlib
import json
import os
import shlex
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_git.git import patches
from tests.support.packages import node_package, wheel
from tests.support.programs import require
from tests.support.running import KILL_TRACK, KILLED
from tests.support.secrets import password, token
from tests.support.systems import IS_ROOT, IS_WINDOWS


def resources(repo, session="fix"):
    return {row["name"]: row for row in repo.dsh("resources", session, "--json").json["resources"]}


def private_bytes(repo):
    return b"".join(path.read_bytes() for path in (repo.root / ".git/dsh").rglob("*") if path.is_file())


def test_resources_have_a_type_an_owner_and_a_present_state(repo):
    repo.commit({"package.json": "{}", "a": "a", "b": "b", "c": "c", "untouched": ""})
    repo.agent("fix", "echo 1 > package.json; mv a renamed; mkdir d; mv b d; rm c; touch temporary")
    repo.agent("fix", "rm temporary")
    repo.write({"renamed": "edited"})

    assert {
        name: (row["type"], row["action"], row["owner"], row["present"])
        for name, row in resources(repo).items()
    } == {
        "package.json": ("configuration", "modified", "session_configured", "as the session left it"),
        "renamed": ("file", "renamed", "session_created", "changed since"),
        "d": ("directory", "created", "session_created", "as the session left it"),
        "d/b": ("file", "moved", "session_created", "as the session left it"),
        "c": ("file", "deleted", "session_deleted", "as the session left it"),
    }
    assert "2 preexisting files" in repo.dsh("resources", "fix").out


def test_track_passes_on_the_exit_status_and_records_a_failed_command(repo):
    assert "install" in repo.dsh("track", "fix", "--", "touch", "a", status=3).err and not repo.exists("a")
    repo.dsh("install", "--no-host")

    assert repo.dsh("track", "fix", "--", "sh", "-c", "touch a; echo hi; exit 7", status=7).out == "hi\n"
    repo.dsh("track", "fix", "--", "no-such-program", status=127)

    assert list(resources(repo)) == ["a"]


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no permission to execute")
def test_track_tells_a_missing_program_from_a_forbidden_one_past_a_closed_folder_on_path(repo, tmp_path):
    closed = tmp_path / "closed"
    closed.mkdir(mode=0)
    programs = tmp_path / "programs"
    programs.mkdir()
    (programs / "not-executable").touch()
    env = {"PATH": os.pathsep.join([str(closed), str(programs), repo.env["PATH"]])}
    repo.dsh("install", "--no-host")

    missing = repo.dsh("track", "fix", "--", "no-such-program", env=env, status=127)
    forbidden = repo.dsh("track", "fix", "--", "not-executable", env=env, status=126)

    assert "No such file" in missing.err
    assert "Permission denied" in forbidden.err


def test_track_with_no_command_takes_the_baseline_and_then_claims(repo):
    repo.dsh("install", "--no-host")
    assert "baseline" in repo.dsh("track", "other agent").out
    repo.write({"a": "x", ".dsh-sessions/b.json": "x"})

    assert [row["name"] for row in repo.dsh("track", "other agent", "--json").json["changes"]] == ["a"]


def test_same_size_edits_within_one_clock_tick_are_all_seen(repo):
    repo.write({"a": "0"})
    os.utime(repo.root / "a", (1, 1))
    for digit in "123456":
        repo.agent("fix", f"printf {digit} > a; touch -d @1 a")

    assert len(repo.dsh("changes", "fix", "--json").json["changes"]) == 6


def test_a_download_is_recorded_without_its_credentials(repo, tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n", encoding="utf-8")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/data.csv"
        url = f"'http://me:{password()}@{address}?key={token()}'"
        repo.agent(
            "fix", f"{require('curl')} -sSo one {url}; mkdir d; cd d && curl -s {url} > two; touch plain"
        )
        server.shutdown()

    found = resources(repo)
    details = {"url": f"http://{address}", "size": 4, "sha256": hashlib.sha256(b"a,b\n").hexdigest()}
    assert (
        found["one"]["details"] == found["d/two"]["details"] == details and found["d/plain"]["type"] == "file"
    )
    assert not any(secret.encode() in private_bytes(repo) for secret in (password(), token()))


def test_a_secret_variable_is_recorded_only_as_a_fingerprint(repo):
    repo.agent(
        "fix", f"export COLOUR=red API_TOKEN=plain-words DB=postgres://me:{password()}@db/app; unset LC_ALL"
    )

    found = {name: row["details"]["after"] for name, row in resources(repo).items()}

    assert (found["COLOUR"], found["LC_ALL"]) == ("red", None)
    assert found["API_TOKEN"].startswith("fingerprint:") and found["DB"].startswith("fingerprint:")
    assert not any(secret in private_bytes(repo) for secret in (b"plain-words", password().encode()))
    assert "already gone" in repo.dsh("rollback", "fix", "-n").out


def test_new_node_packages_are_removed_and_existing_ones_only_reported(repo, tmp_path):
    install = f"{require('npm')} install --offline --silent --no-audit --no-fund"
    repo.commit({"package.json": "{}", ".gitignore": "node_modules\n"})
    repo.sh(f"{install} {node_package(tmp_path, 'old', '1.0.0')}")
    repo.agent(
        "fix",
        f"{install} {node_package(tmp_path, 'old', '2.0.0')} {node_package(tmp_path, '@scope/new', '1.0.0')}",
    )
    after = repo.tree()

    assert {name: row["action"] for name, row in resources(repo).items() if row["type"] == "dependency"} == {
        "old": "upgraded",
        "@scope/new": "installed",
    }
    assert "never touched" in repo.dsh("rollback", "fix", "--yes").out
    assert sorted(os.listdir(repo.root / "node_modules")) == [".bin", ".package-lock.json", "old"]
    assert os.listdir(repo.root / "node_modules/.bin") == ["old"] and "2.0.0" in repo.read(
        "node_modules/old/package.json"
    )
    repo.dsh("rollback", "--undo", "--yes")
    assert repo.tree() == after


def test_a_pnpm_upgrade_keeps_the_store_entry_that_it_now_needs(repo):
    def add(name, version):
        folder = f"node_modules/.pnpm/{name}@{version}/node_modules/{name}"
        return f"""mkdir -p {folder}; echo '{json.dumps({"version": version})}' > {folder}/package.json
        ln -sfn {folder.removeprefix("node_modules/")} node_modules/{name}\n"""

    repo.sh(add("old", "1.0.0"))
    repo.agent("fix", add("old", "2.0.0") + add("new", "1.0.0"))

    repo.dsh("rollback", "fix", "--yes")

    assert sorted(os.listdir(repo.root / "node_modules/.pnpm")) == [
        "old@1.0.0",
        "old@2.0.0",
    ] and not repo.exists("node_modules/new")


def test_python_packages_go_and_a_new_venv_keeps_what_a_person_added(repo, tmp_path):
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip -q --python .venv install --no-index"
    before = repo.tree()
    repo.agent(
        "first",
        f"{python} -m venv --without-pip .venv; {install} {wheel(tmp_path, 'one', 'space').as_posix()}",
    )
    with_one = repo.tree()
    repo.agent("second", f"{install} {wheel(tmp_path, 'two', 'space').as_posix()}")

    assert resources(repo, "second")["two"]["owner"] == "session_installed"
    repo.dsh("rollback", "second", "--yes")
    assert repo.tree() == with_one
    repo.sh(f"{install} {wheel(tmp_path, 'mine', 'mine').as_posix()}")
    repo.dsh("rollback", "first", "--yes", "--", ".venv")
    assert [path.name for path in repo.root.glob(".venv/**/site-packages/*.dist-info")] == [
        "mine-1.0.dist-info"
    ]
    assert before.items() <= repo.tree().items()


def test_an_ignored_directory_is_not_walked_but_a_tracked_file_in_one_is_covered(repo):
    repo.commit(
        {
            ".gitignore": "node_modules\nout/\n",
            ".dsh-git.yaml": "max_files: 50\nexclude: ['*.log', vendor/]\n",
        }
    )
    repo.write(
        {f"{folder}/{number}": "" for number in range(60) for folder in ("node_modules/x", "vendor")}
        | {"out/kept": "0"}
    )
    repo.git("add", "-f", "out/kept")

    assert "warning" not in repo.agent("fix", writes={"out/kept": "1", "a.log": "x", "vendor/0": "x"}).err

    assert [step["path"] for step in repo.dsh("rollback", "fix", "-n", "--json").json["steps"]] == [
        "out/kept"
    ]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("max_files: 10", "more than 10 files"),
        ("max_store_size: 1 KiB", "max_store_size"),
        ("tracking: false", "turned off"),
    ],
)
def test_past_a_limit_it_says_so_before_running_anything(repo, policy, message):
    repo.dsh("install", "--no-host")
    repo.write({f"f{number}": os.urandom(200) for number in range(20)} | {".dsh-git.yaml": policy})

    assert message in repo.dsh("track", "fix", "--", "touch", "ran", status=3).err and not repo.exists("ran")


def test_interrupted_captures_leave_no_pile_and_are_shown_as_gaps(repo):
    repo.agent("fix", "true")
    for number in range(5):
        repo.dsh("track", "fix", "--", "sh", "-c", f"touch f{number}; {KILL_TRACK}", status=KILLED)
    repo.agent("fix", "true")

    report = repo.dsh("rollback", "fix", "--yes", "--json", status=1).json

    assert len(report["uncertain"]) == len(report["gaps"]) == 5 and "never reported" in repo.dsh("status").out
    assert len([path for path in (repo.root / ".git/dsh").iterdir() if path.is_file()]) <= 5


@pytest.mark.skipif(IS_ROOT, reason="root can read anything")
def test_an_unreadable_path_is_uncovered_and_never_written(repo):
    repo.write({"secret": "x", "closed/a": "x", "locked/a": "x"})
    repo.sh("chmod 0 secret closed")
    repo.agent("fix", "chmod 700 secret closed; echo y > secret; touch closed/b locked/b; chmod 555 locked")

    report = repo.dsh("rollback", "fix", "--yes", "--json").json

    assert report["uncovered"].keys() == {"secret", "closed"} and repo.read("secret") == "y\n"
    assert repo.exists("closed/a") and repo.exists("closed/b") and not repo.exists("locked/b")


texts = st.lists(
    st.sampled_from([b"a\n", b"b\r\n", b"\n", b"-c\n", b"@@ -1 +1 @@\n", b"\xe9", b"\\ x\n"]), max_size=25
).map(b"".join)


@given(texts, texts)
def test_a_patch_leads_from_one_text_to_the_other_and_back(before, after):
    patch = patches.between(before, after)

    assert patches.apply(patch, before) == after
    assert patches.apply(patch, after, reverse=True) == before


def test_packages_that_a_session_removed_and_reinstalled_are_not_new(repo):
    repo.write({"node_modules/old/index.js": ""})
    repo.agent("fix", "rm -r node_modules")
    repo.agent("fix", "mkdir -p node_modules/old node_modules/new")

    repo.dsh("rollback", "fix", "--yes")

    assert os.listdir(repo.root / "node_modules") == ["old"]
