"""A release stores things, dsh-git is upgraded in place, and today's code carries on with them."""

import json
import re
import shutil
from contextlib import suppress

import psutil
import pytest

from tests.support import released
from tests.support.crashes import unfinished_rollback
from tests.support.hosts import Acp, wait_until
from tests.support.logs import Log, stored_logs
from tests.support.model import bash, call
from tests.support.released import Installation, InstalledClone, differences, kill_once
from tests.support.running import KILLED
from tests.support.secrets import characters, password, recoverable, token

FILE = "one\n\n\ntwo\n"
# The one thing that `status` is meant to say anew.
ASKS_FOR_INSTALL = re.compile(
    r"\.status\.json\.(hooks\[\d\]\.advice(_code)?|next) was .*, and is '(.*git dsh install`?|hook-outdated)'"
)


@pytest.fixture(scope="session", params=released.COMMITS)
def version(request):
    return request.param


@pytest.fixture(scope="session")
def released_code(version, tmp_path_factory):
    return released.unpack(released.COMMITS[version], tmp_path_factory.mktemp("released"))


@pytest.fixture
def old(author, released_code, tmp_path_factory):
    """The author's clone, while they still have the release."""
    author.commit({"app.py": FILE})
    author.git("push", "-q")
    return InstalledClone(author.root, Installation(tmp_path_factory.mktemp("venv"), released_code))


def answer(repo, command):
    result = repo.dsh(*command.split(), "--json", status=None)
    assert result.status in (0, 1) and "error" not in result.json, result.text
    document = result.json
    if command == "status":  # A command that only reads may still fill a cache.
        document["disk_use"] = type(document["disk_use"]).__name__
    return {"status": result.status, "json": document}


def upgrade(repo, *commands):
    """Upgrades, and requires these commands to say all that they said before. Returns what that was."""
    before = {command: answer(repo, command) for command in commands}
    repo.installation.upgrade()
    found = differences(before, {command: answer(repo, command) for command in commands})
    assert [difference for difference in found if not ASKS_FOR_INSTALL.fullmatch(difference)] == []
    return [before[command]["json"] for command in commands]


def logs_of(repo):
    return {name: path.read_bytes() for name, path in stored_logs(repo.home).items()}


def test_a_saved_session_is_unchanged_and_goes_on_in_the_same_file_and_ref(old):
    log = old.session(f"use {token()}", id="s1")
    log.child().user("Look").store(old.home)
    old.agent("s1", "sed -i s/one/ONE/ app.py")
    old.dsh("save")
    stored = old.tree(), old.git("for-each-ref", "refs/dsh")

    upgrade(old, "status", "sessions", "list", "show s1", "check --refs")

    assert "Unchanged" in old.dsh("save").out
    assert (old.tree(), old.git("for-each-ref", "refs/dsh")) == stored
    old.commit()
    assert "s1" in old.git("log", "-1", "--format=%(trailers)")
    log.user(f"and {token(1)}").store(old.home)
    old.dsh("save")
    old.dsh("push")
    assert "use [REDACTED:github-pat:1]" in json.dumps(old.export())
    assert "and [REDACTED:github-pat:2]" in json.dumps(old.export())
    assert old.git("rev-list", "--count", "refs/dsh/sessions/s1", cwd="../origin.git") == "1"


@pytest.mark.parametrize("release_saw_the_edit", [False, True])
def test_an_edit_by_hand_stays_after_another_save(old, release_saw_the_edit):
    log = old.session("Customer Globex is late")
    old.dsh("save")
    old.sh("sed -i s/Globex/X/ .dsh-sessions/*")
    if release_saw_the_edit:
        log.user("Earlier").store(old.home)
        old.dsh("save")

    upgrade(old)
    log.user("One more thing").store(old.home)
    old.dsh("save")
    old.dsh("push")

    for text in (json.dumps(old.export()), old.objects("../origin.git")):
        assert "Customer X is late" in text and "One more thing" in text and "Globex" not in text


@pytest.mark.parametrize("is_sealed", [False, True], ids=["clear", "sealed"])
def test_the_next_save_keeps_all_that_the_release_hid(old, version, is_sealed):
    value = characters(20) + "7Q"
    old.write({".git/info/exclude": ".env\n", ".env": f"API_SECRET={value}\n"})
    log = old.session(f"Customer Globex uses {value}", id="s1").add("turn/end", {"turn": 1})
    log.user("A private aside").assistant(["Globex ", "again"]).store(old.home)
    old.dsh("save")
    export = old.export()
    kept = len(log.events) - 3
    edited = json.dumps(export | {"events": export["events"][:kept], "eventCount": kept})
    old.exports()[0].write_text(edited.replace("Globex", "X"), encoding="utf-8")
    old.dsh("save")
    if is_sealed:
        old.write({".dsh-git.yaml": "seal: true\n"})
        old.sh("git dsh key; git dsh save --yes")
    old.sh("rm -f .env .dsh-git.yaml")

    upgrade(old)
    log.user(f"Tell Globex about {value}").store(old.home)
    old.dsh("save", "--yes")
    old.dsh("push")

    shared = old.dsh("show", old.exports()[0], "--transcript").out
    assert "Customer X uses [REDACTED:" in shared and "Tell [REDACTED:hidden:1] about [REDACTED:" in shared
    assert ("ciphertext" in old.export()) == is_sealed
    cut_off = ["private aside"] if version != "0.1.0" else []  # That release's own save put it back.
    for text in ("Globex", value, *cut_off):
        assert text not in shared + old.objects("../origin.git")


def test_an_unpushed_save_is_pushed_without_what_is_private_today(old):
    Log(old.root).user("Go").tool("read", {"file_path": "../diary"}, "Globex").store(old.home)
    old.dsh("save")

    upgrade(old)
    old.dsh("push")

    assert "Globex" not in old.objects("../origin.git") and "diary" in old.objects("../origin.git")


def test_keys_open_what_was_sealed_and_confirmed_recipients_stay_confirmed(old):
    old.write({".dsh-git.yaml": "seal: true\n"})
    old.sh("git dsh key; git add -A; git commit -qm Seal; git push -q")
    teammate = old.clone_as("teammate")
    teammate.sh("git dsh key; git commit -qam Key; git push -q")
    old.git("pull", "-q")
    log = old.session("launch on Friday", id="s1")
    old.agent("s1", writes={"app.py": "confidential line\n"})
    assert "teammate" in old.dsh("save", status=3).err
    old.sh("git dsh save --yes; git dsh push")
    teammate.dsh("fetch")

    upgrade(teammate, "show s1", "diff s1")

    assert teammate.dsh("list", "--json").json["exports"][0]["saved_by"] == "author"
    assert "Friday" in old.dsh("show", "s1").out
    teammate.sh("git dsh load; git dsh apply s1 --yes")
    assert teammate.read("app.py") == "confidential line\n" and len(logs_of(teammate)) == 1
    log.user("or on Monday").store(old.home)
    old.sh("git dsh save; git dsh push")
    teammate.dsh("fetch")
    assert "Monday" in teammate.dsh("show", "s1", "--transcript").out
    assert not any(word in old.objects("../origin.git") for word in ("Friday", "Monday", "confidential"))


def test_a_fetched_journal_is_listed_shown_and_applied(old):
    old.commit({"gone.py": "gone\n", "a.py": "moving\n"})
    old.git("push", "-q")
    teammate = old.clone_as("teammate")
    old.session(id="s1")
    old.agent(
        "s1",
        "sed -i s/one/ONE/ app.py; git rm -q gone.py; git mv a.py b.py; "
        "mkdir lib; echo new > lib/new.py; chmod +x lib/new.py; "
        "ln -s app.py link; git add -A; echo mine > untracked",
    )
    old.sh("git dsh save; git dsh push; rm -r untracked .dsh-sessions")
    teammate.dsh("fetch")
    before = teammate.tree()

    changes, diff, *_ = upgrade(
        teammate, "changes s1", "diff s1", "resources s1", "apply s1 -n --force", "list"
    )

    assert "lib/new.py" in json.dumps(changes) and "+ONE" in json.dumps(diff)
    teammate.dsh("apply", "s1", "--yes", status=1)  # The untracked file was not shared.
    assert teammate.tree() == old.tree()
    teammate.dsh("rollback", "--undo", "--yes")
    assert teammate.tree() == before


@pytest.fixture
def job(old):
    """Runs a turn that leaves a process behind, which ends with the test at the latest."""
    started = []

    def start(session):
        old.agent(session, "sleep 600 > /dev/null 2>&1 & echo $! > ../pid")
        started.append(psutil.Process(int(old.read("../pid"))))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_journal_with_every_kind_of_record_goes_on_and_is_rolled_back(old, job):
    old.commit({".dsh-git.yaml": "max_file_size: 1 KiB\n", ".gitignore": "node_modules\n"})
    old.commit({"package.json": "{}", "dir/a": "a", "mode": "m", "name": "renamed"})
    old.write({"draft": "only copy", "was-large": "x" * 5000, "node_modules/old/index.js": ""})
    old.write({"../source.csv": "a,b\n"})
    old.sh("ln -s mode link")
    before = old.tree()
    old.agent(
        "fix",
        f"""sed -i s/one/ONE/ app.py; rm -r dir draft; mv name new-name; chmod 600 mode; ln -sfn app.py link
        mkdir new; echo x > new/file; echo '{{ }}' > package.json; head -c 5000 /dev/zero > large
        echo x >> was-large; mkfifo pipe; mkdir node_modules/left-pad
        echo '{{"version": "1.0.0"}}' > node_modules/left-pad/package.json
        curl() {{ cp ../source.csv data.csv; }}; curl -o data.csv http://127.0.0.1/data.csv
        export COLOUR=red DB_PASSWORD='{password()}'""",
    )
    old.agent("fix", "git commit -qm Work app.py")
    old.agent("fix", "touch taken-back")
    old.dsh("rollback", "fix", "--turn", "3", "--yes")
    old.dsh("track", "fix", "--", "sh", "-c", "touch unsure; kill -9 $PPID", status=KILLED)
    process = job("fix")

    plan = answer(old, "rollback fix -n")["json"]
    resources, *_ = upgrade(old, "resources fix", "changes fix", "diff fix --turn 1", "sessions", "status")

    # The plan is the same. Only its exit status now says that a change is left in doubt.
    assert list(differences({"status": 1, "json": plan}, answer(old, "rollback fix -n"))) == []
    types = "file directory configuration download dependency environment process"
    assert {row["type"] for row in resources["resources"]} == set(types.split())
    assert plan["gaps"] and plan["uncertain"] == ["unsure"] and "HEAD moved" in str(plan["notes"])
    assert plan["left_alone"].keys() >= {"was-large", "pipe"}
    assert old.dsh("track", "fix", "--json", "--", "touch", "new/later").json["turn"] == 6
    edited = old.tree()
    old.dsh("rollback", "fix", "--yes", "--uncertain", "undo", status=1)  # For what cannot be restored.
    assert old.tree() == before | {name: edited[name] for name in ("was-large", "pipe")}
    wait_until(lambda: has_ended(process))
    old.dsh("rollback", "--undo", "--yes")
    assert old.tree() == edited


def test_a_rollback_is_undone(old):
    old.commit({".dsh-git.yaml": "max_file_size: 1 KiB\n"})
    old.agent("fix", "sed -i s/one/ONE/ app.py; rm README; mkdir d; head -c 5000 /dev/urandom > d/large")
    old.write({"app.py": "ONE\n\n\ntwo, by hand\n"})
    edited = old.tree()
    old.dsh("rollback", "fix", "--yes")
    assert not old.exists("d")

    upgrade(old, "rollback --undo -n", "changes fix")
    old.dsh("gc")
    old.dsh("rollback", "--undo", "--yes")

    assert old.tree() == edited


@pytest.mark.parametrize("settle", ["--continue", "--abort"])
def test_an_interrupted_rollback_is_settled(old, settle):
    before = old.tree()
    old.agent("fix", "sed -i s/one/ONE/ app.py; rm README; touch made")
    edited = old.tree()
    kill_once(old, "rollback", "fix", "--yes", has_happened=lambda: not old.exists("made"))
    assert old.tree() != before

    (status,) = upgrade(old, "status")
    old.dsh("rollback", settle)

    assert status["unfinished_rollback"] == "fix" and not unfinished_rollback(old)
    assert old.tree() == (before if settle == "--continue" else edited)


def test_the_trash_is_restored_and_a_purged_session_stays_purged(old):
    old.session(id="purged")
    old.dsh("purge", "purged", "--yes")
    old.session(id="s1").child().user("Look").store(old.home)
    old.agent("s1", writes={"made": "x"})
    logs = logs_of(old)
    old.dsh("delete", "s1", "--yes")
    assert not logs_of(old) and not old.exists("made")

    upgrade(old, "sessions --all", "status")
    old.dsh("restore", "s1")
    old.dsh("rollback", "--undo", "s1", "--yes")

    assert logs_of(old) == logs and old.read("made") == "x"
    assert "was purged" in old.dsh("track", "purged", status=3).err


@pytest.mark.parametrize("command", ["delete", "purge"])
def test_an_interrupted_clean_up_is_finished_by_the_same_command(old, command):
    old.session(id="s1").child().user("Look").store(old.home)
    old.agent("s1", writes={"made": "x"})
    logs = logs_of(old)
    kill_once(old, command, "s1", "--yes", has_happened=lambda: logs_of(old) != logs)
    assert len(logs_of(old)) == 1

    (status,) = upgrade(old, "status")
    old.dsh(command, "s1", "--yes")

    assert [one["retry"] for one in status["clean_ups"]] == [f"git dsh {command} s1"]
    assert not logs_of(old) and not old.exists("made")
    assert old.dsh("status", "--json").json["clean_ups"] == []
    old.dsh("restore", "s1", status=0 if command == "delete" else 3)
    assert logs_of(old) == (logs if command == "delete" else {})


def test_what_was_loaded_is_not_new_and_remembers_where_it_came_from(old):
    log = Log(id="theirs").user("Hi")
    old.write({".dsh-sessions/theirs.json": log.text()})
    copy = old.dsh("load", "--json").json["results"][0]["id"]

    upgrade(old, "sessions", "list", "load -n")

    assert old.dsh("load", "--json").json["results"] == []
    file = old.root / old.dsh("save", copy, "--json").json["results"][0]["file"]
    assert json.loads(file.read_text(encoding="utf-8"))["dshGit"]["continues"] == "theirs"
    old.write({".dsh-sessions/theirs.json": log.user("More").text()})
    assert [one["source"] for one in old.dsh("load", "--json").json["results"]] == ["theirs"]


@pytest.mark.new_git
@pytest.mark.parametrize("has_lefthook", [False, True], ids=["scripts", "config-hooks-if-git-can"])
def test_the_installed_hooks_still_guard_commits_and_pushes(old, has_lefthook):
    export, leaky = ".dsh-sessions/a.json", Log().user(f"use {token()}").text()
    old.write({"lefthook.yml": ""} if has_lefthook else {})
    old.dsh("install", "--no-host")

    upgrade(old)
    old.commit({export: leaky})

    assert "[REDACTED:github-pat:1]" in old.git("show", f"HEAD:{export}")
    assert not recoverable(token(), old.git("log", "-p", "--no-textconv"))
    assert "eventCount" not in (shown := old.git("show", "HEAD", "--", export)) and "use [REDACTED" in shown
    assert all(hook["active"] for hook in old.dsh("status", "--json").json["hooks"])
    assert "run `git dsh install`" in old.run("git", "push", "-q").err
    assert "git dsh install" in old.dsh("status").out
    old.commit({export: leaky}, "Leak", "--no-verify")
    assert "secret found" in old.run("git", "push", status=1).err
    old.dsh("install", "--no-host")
    assert "git dsh install" not in old.run("git", "push", status=1).err
    old.dsh("uninstall")
    old.git("push", "-q")


def test_the_installed_plugin_still_tracks_a_host_and_its_session_goes_on(old, newest, model):
    old.dsh("install")
    before = old.tree()
    model.script = {
        "FIRST": [bash("touch first")],
        "SECOND": [bash("touch second"), call("session_git_save")],
    }
    with Acp(newest, old, model) as host:
        host.prompt(session := host.new(), "FIRST")

    upgrade(old, f"changes {session}")
    with Acp(newest, old, model) as host:
        host.resume(session)
        host.prompt(session, "SECOND")

    changes = old.dsh("changes", session, "--json").json["changes"]
    assert [(row["turn"], row["name"]) for row in changes] == [(1, "first"), (2, "second")]
    assert old.export()["session"]["id"] == session
    status = old.dsh("status", "--json").json
    assert status["gaps"] == []
    assert not status["plugin_problem"] or "git dsh install" in old.dsh("status").text
    old.dsh("rollback", session, "--yes")
    shutil.rmtree(old.root / ".dsh-sessions")
    assert old.tree() == before
    old.dsh("install")
    assert not old.dsh("status", "--json").json["plugin_problem"]


def test_the_comparison_allows_only_new_keys():
    was = {"rows": [{"id": "a", "new": True}]}

    assert not list(differences(was, {"rows": [{"id": "a", "new": True, "code": "x"}], "more": 1}))
    for rows in ([], [{"id": "a"}], [{"id": "b", "new": True}], [{"id": "a", "new": 1}]):
        assert list(differences(was, {"rows": rows}))
