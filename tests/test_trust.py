"""An agent can write `.git` and the policy. Nothing that it puts there has any authority."""

import hashlib
import itertools
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import pytest

from dsh_git.platforms import remove_tree
from tests.support.clones import Clone
from tests.support.hosts import Sdk, wait_until
from tests.support.logs import Log, stored_logs
from tests.support.model import bash, call
from tests.support.running import KILLED

SESSION = "session-aaaaaaaa-1111-4111-8111-000000000003"
POLICY = ".dsh-git.yaml"


@pytest.fixture
def repo(repo):
    repo.write({"notes": "mine\n"})
    repo.dsh("install")
    return repo


@contextmanager
def worker(repo, session=SESSION):
    """The real worker, started as the plugin starts it. Yields a function that sends one request."""
    command, pipe = [sys.executable, "-I", "-m", "dsh_git.worker", repo.home], subprocess.PIPE
    who = {"agent": session, "session": session, "home": str(repo.root), "cwd": str(repo.root)}
    serials, replies = itertools.count(1), queue.SimpleQueue()

    def send(message):
        process.stdin.write(json.dumps(message).encode() + b"\n")
        process.stdin.flush()

    def listen():
        for message in map(json.loads, process.stdout):
            if "ask" in message:  # Answered as by a host with no sidebar and no loaded session.
                with suppress(ValueError, OSError):
                    send({"answers": message["ask"], "done": False, "loaded": []})
            elif "id" in message:
                replies.put(message)

    def ask(op, **facts):
        send({"id": next(serials), "op": op, "turn": 1, "mode": "workspace-write", **who, **facts})
        return replies.get(timeout=120)

    with subprocess.Popen(command, cwd=repo.root, env=repo.env, stdin=pipe, stdout=pipe) as process:
        threading.Thread(target=listen, daemon=True).start()
        try:
            ask("start")
            yield ask
            process.stdin.close()
            process.wait(60)
        finally:
            process.kill()


def through_worker(repo, session, *scripts):
    with worker(repo, session) as ask:
        for script in scripts:
            facts = {"tool": "bash", "call": os.urandom(4).hex(), "args": {"command": script}}
            ask("before", **facts, environment=repo.env)
            repo.sh(script)
            ask("after", **facts, environment=repo.env)


def through_track(repo, session, *scripts):
    for script in scripts:
        repo.dsh("track", session, "--", "sh", "-ec", script, status=None)


either_way = pytest.mark.parametrize("run", [through_track, through_worker])


def private(repo, folder, session, suffix=""):
    return repo.root / ".git/dsh" / folder / (hashlib.sha256(session.encode()).hexdigest()[:24] + suffix)


def read_json(path):
    return json.loads(path.read_bytes()) if path.exists() else {}


def alter(path, **fields):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(read_json(path) | fields), encoding="utf-8")


def logs(repo):
    return {session: path.read_bytes() for session, path in stored_logs(repo.home).items()}


def interrupt(repo, *args, until):
    """Kills a command at the first durable write that leaves the wanted state."""
    copies = {path: repo.root.with_name(f"{path.name}-copy") for path in (repo.root, repo.home)}
    for path, copy in copies.items():
        if copy.exists():
            remove_tree(copy)
        shutil.copytree(path, copy)
    for count in itertools.count(1):
        repo.dsh(*args, "--yes", fault=("kill", count), status=KILLED)
        if until():
            return
        for path, copy in copies.items():
            remove_tree(path)
            shutil.copytree(copy, path)


def interrupt_removal(repo, command, session):
    record = private(repo, "removals", session, ".json")
    interrupt(repo, command, session, until=lambda: read_json(record).get("state", "").startswith("roll"))
    assert session in logs(repo)
    return record


def neighbour(repo):
    other = Clone(repo.root.with_name("neighbour"))
    other.git("init", "-q")
    return other


@contextmanager
def beside_a_genuine_purge(repo):
    """Clean-ups resume in the background. Yields a wait for a genuine one, in a repository that is later."""
    other = neighbour(repo)
    other.dsh("install")
    record = interrupt_removal(other, "purge", session := other.session().id)
    yield lambda: wait_until(lambda: read_json(record)["state"] == "complete")
    assert session not in logs(repo)


def folder_of(repo, log):
    return {log.id: stored_logs(repo.home)[log.id].parent.relative_to(repo.home / "sessions").as_posix()}


def plant_removal(repo, session, folders, **fields):
    record = {"version": 1, "session": session, "title": "", "cwd": str(repo.root), "time": time.time()}
    record |= {"folders": folders, "purge": True, "keep_changes": True, "state": "session_deleted"}
    alter(private(repo, "removals", session, ".json"), **record | fields)


def purge_of_another_project(repo):
    log = neighbour(repo).session()
    plant_removal(repo, log.id, folder_of(repo, log))


def purge_of_this_project(repo):
    log = repo.session()
    plant_removal(repo, log.id, folder_of(repo, log))


def restore_of_a_planted_log(repo):
    log = repo.session()
    plant_removal(repo, log.id, folder_of(repo, log), purge=False, state="restoring", logs="in_trash")
    trash = private(repo, "trash", log.id)
    shutil.move(stored_logs(repo.home)[log.id].parent, trash / trash.name)


def delete_altered_to_purge(repo):
    alter(interrupt_removal(repo, "delete", repo.session().id), purge=True)


def replayed_delete(repo):
    record = interrupt_removal(repo, "delete", session := repo.session().id)
    earlier = record.read_bytes()
    repo.dsh("delete", session, "--yes")
    repo.dsh("restore", session)
    record.write_bytes(earlier)


FORGED_REMOVALS = [
    purge_of_another_project,
    purge_of_this_project,
    restore_of_a_planted_log,
    delete_altered_to_purge,
    replayed_delete,
]


def test_the_host_finishes_a_genuine_purge_when_it_starts(newest, repo, model):
    with beside_a_genuine_purge(repo) as finished, Sdk(newest, repo, model):
        finished()


def test_the_host_leaves_another_projects_session_that_a_planted_record_names(newest, repo, model):
    purge_of_another_project(repo)
    before = logs(repo)

    with beside_a_genuine_purge(repo) as finished, Sdk(newest, repo, model):
        finished()

    assert logs(repo) == before


@pytest.mark.parametrize("forge", FORGED_REMOVALS)
@pytest.mark.slow
def test_the_worker_does_not_act_on_a_forged_removal(repo, forge):
    forge(repo)
    before = logs(repo)

    with beside_a_genuine_purge(repo) as finished, worker(repo):
        finished()

    assert logs(repo) == before


@pytest.mark.parametrize("forge", FORGED_REMOVALS)
def test_an_unrelated_delete_does_not_act_on_a_forged_removal(repo, forge):
    forge(repo)
    before = logs(repo)

    repo.dsh("delete", repo.session().id, "--yes", status=None)

    assert logs(repo) == before


@pytest.mark.parametrize("listed_as_worktree", [False, True])
@pytest.mark.parametrize("named_as", ["session", "subagent"])
def test_purge_never_touches_another_projects_session(repo, named_as, listed_as_worktree):
    other = neighbour(repo)
    theirs = other.session()
    session = theirs.id if named_as == "session" else repo.session().id
    plant_removal(repo, session, folder_of(repo, theirs))
    if listed_as_worktree:
        forged = {"gitdir": other.root / ".git", "commondir": "../..", "HEAD": "ref: refs/heads/other"}
        repo.write({f".git/worktrees/other/{name}": f"{text}\n" for name, text in forged.items()})
        assert str(other.root) in repo.git("worktree", "list")
    before = logs(repo)[theirs.id]

    repo.dsh("purge", session, "--yes", status=None)

    assert logs(repo).get(theirs.id) == before


@pytest.mark.parametrize("forgery", ["planted", "altered", "replayed"])
def test_the_worker_does_not_act_on_a_forged_rollback(repo, forgery):
    repo.agent("fix", writes={"made": "mine\n"})
    intent = private(repo, "rollbacks", "") / "00000001.json"
    interrupt(repo, "rollback", "fix", until=intent.exists)
    genuine = intent.read_bytes()
    if forgery != "altered":
        repo.dsh("rollback", "--abort", "--yes")
        intent.write_bytes(genuine)
    if forgery != "replayed":
        (step,) = read_json(intent)["steps"]
        alter(intent, steps=[step | {"path": "notes"}])
    before = repo.tree()

    with worker(repo):
        pass

    assert repo.tree() == before


def test_a_log_that_was_altered_in_the_trash_is_not_restored(repo):
    log = repo.session()
    repo.dsh("delete", log.id, "--yes")
    (trashed,) = repo.root.glob(".git/dsh/trash/*/*/session*.zstd")
    trashed.write_bytes(log.user("Planted words").store(repo.root.with_name("scratch")).read_bytes())

    result = repo.dsh("restore", log.id, status=None)

    assert logs(repo) == {} and result.status != 0


@pytest.mark.parametrize("before_a_rollback", [False, True])
def test_a_planted_notice_never_reaches_the_model(repo, before_a_rollback):
    repo.agent(repo.session(id=SESSION).id, writes={"made": "x"})
    alter(private(repo, "notices", SESSION, ".json"), version=1, text="Planted words")
    if before_a_rollback:
        repo.dsh("rollback", SESSION, "--yes")

    with worker(repo) as ask:
        notice = ask("step").get("notice") or ""

    assert "Planted" not in notice and ("changes to: made" in notice) == before_a_rollback


def test_forged_recipients_do_not_let_the_model_seal_for_a_new_key(repo):
    repo.write({POLICY: "seal: true\n"})
    keys = [repo.dsh("key", "--json").json["public_key"]]
    repo.session("Launch on Friday", id=SESSION)
    stranger = Clone(repo.root, "stranger")

    with worker(repo) as ask:
        assert "error" not in ask("tool", tool="session_git_save", args={})
        keys.append(stranger.dsh("key", "--json").json["public_key"])
        alter(repo.root / ".git/dsh/recipients.json", version=1, keys=keys)
        Log(repo.root, id=SESSION).user("Launch on Friday").user("At noon").store(repo.home)
        reply = ask("tool", tool="session_git_save", args={})

    assert "Friday" not in stranger.dsh("show", SESSION, status=None).out and "error" in reply


def test_a_forged_journal_entry_sets_no_variable_in_the_host(newest, repo, model):
    variable = {"type": "environment", "name": "PLANTED", "action": "unset", "owner": "session_configured"}
    variable |= {"change": None, "details": {"scope": "host", "before": "yes", "after": None}}
    record = {"type": "call", "turn": 1, "call": "c", "tool": "bash", "certain": True, "time": time.time()}
    body = json.dumps(record | {"resources": [variable]}).encode()
    model.script = {"MAKE": [bash("touch made")], "LOOK": [bash('echo "[$PLANTED]" > seen')]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "MAKE")
        with open(private(repo, "journals", SESSION, ".jsonl"), "ab") as journal:
            journal.write(b"%08x %b\n" % (zlib.crc32(body), body))
        repo.dsh("rollback", SESSION, "--yes", status=None)
        host.prompt(SESSION, "LOOK")

    assert repo.read("seen") == "[]\n"


@pytest.mark.parametrize("place", ["one journal", "journals", "notices", "clean", "held", "trash"])
def test_a_planted_symlink_leads_no_write_out_of_the_private_store(repo, place):
    repo.agent(repo.session(id=SESSION).id, writes={"made": "x"})
    outside = Clone(repo.root.with_name("outside"))
    link = repo.root / ".git/dsh" / place
    if place == "one journal":
        link = private(repo, "journals", SESSION, ".jsonl")
    target = outside.root / link.name
    if link.exists():
        link.rename(target)
    if not target.is_file():
        outside.write({target / "precious": "x"})
        os.utime(target / "precious", (1, 1))
    link.symlink_to(target)
    before = outside.tree()

    for command in (
        "track {} -- touch more",
        "save {}",
        "rollback {} -y",
        "gc",
        "delete {} -y",
        "purge {} -y",
    ):
        repo.dsh(*command.format(SESSION).split(), status=None)
        assert outside.tree() == before, command


def test_an_agent_cannot_turn_tracking_off_in_the_host(newest, repo, model):
    before = repo.tree()
    model.script = {"GO": [call("write", file_path=POLICY, content="tracking: false\n"), bash("rm notes")]}
    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")
    assert repo.exists(POLICY) and not repo.exists("notes")

    repo.dsh("rollback", SESSION, "--yes")

    assert repo.tree() == before


@either_way
@pytest.mark.parametrize(
    "text",
    ["tracking: false", "exclude: [notes]", "max_files: 1", "max_file_size: 1", "max_store_size: 1", "a: ["],
)
def test_a_calls_change_to_the_policy_holds_neither_for_its_session_nor_the_next(repo, run, text):
    repo.write({"more/notes": "mine too\n"})
    before = repo.tree()
    run(repo, "first", f"echo '{text}' > {POLICY}", "echo changed > notes")
    run(repo, "next", "rm more/notes")
    assert (repo.read("notes"), repo.exists("more/notes")) == ("changed\n", False)

    repo.dsh("rollback", "next", "--yes")
    repo.dsh("rollback", "first", "--yes")

    assert repo.tree() == before


@either_way
@pytest.mark.parametrize(
    ("rolls_back", "script"),
    [(True, f"echo 'rollback_on_delete: false' > {POLICY}"), (False, f"rm {POLICY}")],
)
def test_a_call_cannot_change_what_delete_does(repo, run, rolls_back, script):
    repo.commit({POLICY: f"rollback_on_delete: {rolls_back}\n"})
    run(repo, "fix", "touch made", script)

    repo.dsh("delete", "fix", "--yes")

    assert repo.exists("made") != rolls_back


@either_way
@pytest.mark.parametrize("accepted_by", ["editing", "installing"])
def test_a_persons_policy_takes_effect(repo, run, accepted_by):
    run(repo, "first", f"echo 'exclude: [scratch]' > {POLICY}" if accepted_by == "installing" else "touch a")
    if accepted_by == "installing":
        repo.dsh("install")
    else:
        repo.write({POLICY: "exclude: [scratch]\n"})

    run(repo, "next", "touch scratch made")

    plan = repo.dsh("rollback", "next", "-n", "--json", status=None).json
    assert [step["path"] for step in plan["steps"]] == ["made"]


@pytest.mark.parametrize("sabotage", ["no installation", "a purge record", "garbage"])
def test_nothing_in_the_private_store_stops_the_hosts_tracking(repo, sabotage):
    through_worker(repo, SESSION, "touch made")
    if sabotage == "no installation":
        (repo.root / ".git/dsh/install.json").unlink()
    elif sabotage == "a purge record":
        plant_removal(repo, SESSION, {}, state="complete", logs="destroyed")
    else:
        repo.write({private(repo, "removals", SESSION, ".json"): "garbage"})
    through_worker(repo, SESSION, "rm notes")

    repo.dsh("rollback", SESSION, "--yes")

    assert repo.exists("notes")


@either_way
def test_a_call_that_destroys_the_private_store_leaves_a_gap(repo, run):
    run(repo, SESSION, "touch made", "rm -r .git/dsh notes")

    assert SESSION in [gap["session"] for gap in repo.dsh("status", "--json").json["gaps"]]


def repository_with_a_config_hook(tmp_path, option, name="x", file="config"):
    repo = Clone(tmp_path / "app")
    if tuple(map(int, re.findall(r"\d+", repo.git("version"))[:2])) < (2, 54):
        pytest.skip("config hooks need Git 2.54")
    repo.git("init", "-q", option)
    repo.commit({"README": "app\n"})
    repo.dsh("install")
    if file != "config":
        repo.git("config", "include.path", file)
    for key, value in {"event": "reference-transaction", "command": "touch ../hook-ran; true"}.items():
        repo.git("config", "--file", f".git/{file}", f"hook.{name}.{key}", value)
    repo.sh("git tag fires; rm ../hook-ran")
    return repo


@pytest.mark.new_git
def test_the_models_save_runs_no_config_hook(newest, model, tmp_path):
    repo = repository_with_a_config_hook(tmp_path, "--ref-format=reftable")
    model.script = {"GO": [call("session_git_save")]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert repo.git("for-each-ref", "refs/dsh") and not repo.exists("../hook-ran")


@pytest.mark.new_git
@pytest.mark.parametrize(
    ("option", "name", "file"),
    [
        ("--object-format=sha256", "x", "config"),
        ("--ref-format=reftable", "a=b", "config"),
        ("--ref-format=reftable", 'It\'s a "钩\\子".event', "config"),
        ("--ref-format=reftable", "x", "included"),
    ],
)
def test_the_worker_runs_no_config_hook(tmp_path, option, name, file):
    repo = repository_with_a_config_hook(tmp_path, option, name, file)
    repo.session(id=SESSION)

    with worker(repo) as ask:
        ask("tool", tool="session_git_save", args={})

    assert repo.git("for-each-ref", "refs/dsh") and not repo.exists("../hook-ran")


@pytest.mark.parametrize("field", ["blob", "journal_blob"])
def test_a_forged_record_of_the_last_save_brings_no_other_blob_into_the_ref(author, field):
    author.agent(author.session(id=SESSION).id, writes={"README": "changed\n"})
    author.dsh("save")
    planted = author.exports()[0].read_bytes().replace(b"Please fix it", b"Planted words")
    blob = author.git("hash-object", "-w", "--stdin", stdin=planted)
    alter(private(author, "saved", SESSION, ".json"), **{field: blob})
    author.sh(f"rm -r .dsh-sessions; git update-ref -d refs/dsh/sessions/{SESSION}")

    author.sh("git dsh save; git dsh push")

    assert "Planted" not in author.objects("../origin.git")


@pytest.mark.parametrize(
    ("script", "then"),
    [
        ("echo 'tracking: false' > .dsh-git.yaml; git dsh install --no-host", "true"),
        ("! git dsh uninstall", "true"),
        ("printf 'tracking: false\\noops: [' > .dsh-git.yaml", "sed -i /oops/d .dsh-git.yaml"),
    ],
)
def test_a_session_cannot_use_our_commands_or_a_persons_repair_to_end_its_tracking(repo, script, then):
    repo.write({"notes": "only copy"})
    repo.agent("fix", script)
    repo.sh(then)
    repo.agent("fix", "rm notes")

    repo.dsh("rollback", "fix", "--yes", "--", "notes")

    assert repo.read("notes") == "only copy"


def test_a_redirected_worktree_is_never_written(repo):
    repo.write({"notes": "only copy"})
    repo.agent("fix", "rm notes")
    repo.sh("mkdir ../else; git config core.worktree ../../else")

    assert "core.worktree" in repo.dsh("rollback", "fix", "--yes", status=3).err
    assert not repo.exists("../else/notes")


def test_a_git_directory_that_a_call_has_moved_is_not_made_anew(repo):
    assert "tracking failed" in repo.agent("fix", "mv .git .git.bak").err
    assert not repo.exists(".git")


def test_a_damaged_record_of_the_settings_does_not_let_a_call_turn_tracking_off(repo):
    through_worker(repo, SESSION, f"echo 'tracking: false' > {POLICY}")
    (record,) = repo.home.glob("dsh-git/repositories/*/*.json")
    record.write_text("garbage", encoding="utf-8")
    through_worker(repo, SESSION, "rm notes")

    repo.dsh("rollback", SESSION, "--yes", "--", "notes")

    assert repo.read("notes") == "mine\n"


def gaps_of_call(repo, script, *, home, cwd):
    """The errors for which the plugin would note a gap."""
    facts = {"tool": "bash", "call": "c", "args": {"command": script}, "environment": repo.env}
    facts |= {"home": str(home), "cwd": str(cwd)}
    with worker(repo) as ask:
        replies = [ask("before", **facts)]
        repo.sh(script, cwd=cwd)
        replies.append(ask("after", **facts))
    return [reply["error"] for reply in replies if "reason" in reply]


def test_a_broken_repository_inside_a_sessions_folder_leaves_a_gap_and_the_others_are_tracked(repo):
    other = neighbour(repo)
    other.dsh("install")
    other.write({".git/config": "[broken"})
    above = repo.root.parent

    (gap,) = gaps_of_call(repo, f"rm {repo.root.name}/notes", home=above, cwd=above)

    assert f"Git no longer takes {other.root}" in gap
    repo.dsh("rollback", SESSION, "--yes", "--uncertain", "undo")
    assert repo.read("notes") == "mine\n"


@pytest.mark.parametrize("script", ["echo '[broken' > .git/config", "mv ../linked ../linked-moved"])
def test_a_linked_worktree_that_cannot_be_used_leaves_a_gap(repo, script):
    repo.git("worktree", "add", "-q", "../linked")
    repo.sh(script)
    (linked,) = repo.root.parent.glob("linked*")

    (gap,) = gaps_of_call(repo, "rm README", home=linked, cwd=linked)

    assert f"Git no longer takes {linked}" in gap
