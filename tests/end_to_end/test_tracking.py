"""Real hosts, with our plugin and nothing but `git dsh install`."""

import json
import sys
import time
from contextlib import suppress

import filelock
import psutil
import pytest

from tests.support.clones import Clone
from tests.support.crashes import interrupt, unfinished_rollback
from tests.support.hosts import Acp, Sdk, add_plugin, wait_until
from tests.support.model import Reply, bash, call
from tests.support.packages import node_package
from tests.support.programs import require, require_product_in_sandbox
from tests.support.secrets import recoverable, token

SESSION = "session-aaaaaaaa-1111-4111-8111-000000000002"
FILE = "one\n\n\ntwo\n"


def tool_plugin(name, body):
    return f"""export const inject = ['tools']
    export function apply(ctx) {{
      ctx.tools.register({{ name: '{name}', description: 'x',
        parameters: {{ type: 'object', properties: {{}} }},
        output: {{ schema: {{ type: 'string' }}, render: (_, text) => [{{ type: 'text', text }}] }},
        async execute() {{ {body} }} }})
    }}"""


@pytest.mark.main_job
def test_a_whole_session_is_tracked_and_rolled_back_and_its_model_is_told(
    recent_release, repo, model, tmp_path
):
    repo.commit({"app.py": FILE, "package.json": "{}", ".gitignore": "node_modules\nout/\n"})
    repo.write({"draft": "mine", "out/config": "old"})
    before = repo.tree()
    repo.dsh("install")
    npm = (
        f"{require('npm')} install --offline --silent --no-audit --no-fund "
        f"{node_package(tmp_path, 'left-pad', '1.0.0')}"
    )
    model.script = {
        "EDIT": [
            call("read", file_path="app.py"),
            call("edit", file_path="app.py", old_string="one", new_string="ONE"),
            call("write", file_path="new/deep/file.txt", content="x"),
            call("read", file_path="out/config"),
            call("write", file_path="out/config", content="new"),
            bash(f"rm draft; {npm}; exit 1"),
        ],
        "DELEGATE": [call("subagent", description="Help", prompt="CHILD write it")],
        "CHILD": [call("write", file_path="by-child", content="x")],
        "SLOW": [bash("touch cancelled; sleep 600")],
        "JOB": [bash("sleep 600", run_in_background=True)],
    }
    with Acp(recent_release, repo, model) as host:
        host.prompt(session := host.new(), "EDIT")
        host.prompt(session, "DELEGATE")
        wait_until(lambda: "by-child" in repo.dsh("changes", session).out)
        slow = host.start_prompt(session, "SLOW")
        wait_until(lambda: repo.exists("cancelled"))
        host.cancel(session)
        host.answer(slow)
        repo.write({"app.py": "ONE\n\n\ntwo, by hand\n"})
        host.prompt(session, "JOB")

        rows = {row["name"]: row for row in repo.dsh("changes", session, "--json").json["changes"]}
        report = repo.dsh("rollback", session, "--yes", "--json").json
        assert repo.tree() == before | {"app.py": ("0o100644", b"one\n\n\ntwo, by hand\n")}
        assert report["processes"] and not any(
            psutil.pid_exists(one["pid"]) and psutil.Process(one["pid"]).status() != "zombie"
            for one in report["processes"]
        )
        host.prompt(session, "What now?")
        host.prompt(session, "And now?")

    assert (rows["app.py"]["turn"], rows["app.py"]["tool"], rows["left-pad"]["type"]) == (
        1,
        "edit",
        "dependency",
    )
    assert rows["app.py"]["call"].startswith("call_") and report["gaps"] == []
    assert model.last_history.count("rolled back this session's changes") == 1
    with Acp(recent_release, repo, model) as host:
        host.resume(session)


@pytest.mark.parametrize(
    "worker",
    [
        ["/no/such/python"],
        [sys.executable, "-c", "exit(1)"],
        [sys.executable, "-c", "import time; time.sleep(600)"],
    ],
    ids=["missing", "crashed", "hung"],
)
def test_a_broken_worker_never_stops_the_agent_and_the_gap_is_shown(recent_release, repo, model, worker):
    repo.agent(SESSION, writes={"earlier": "x"})
    repo.dsh("install")
    settings = repo.home / "dsh-git" / "plugin.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_text(encoding="utf-8")) | {"command": worker, "silenceMs": 500}),
        encoding="utf-8",
    )
    model.script = {"GO": [bash("touch made")]}

    with Sdk(recent_release, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert "turn 1, bash: the worker" in repo.dsh("status").out
    assert "Gaps in tracking" in repo.dsh("rollback", SESSION, "--yes", status=1).out and repo.exists("made")


def test_only_installed_repositories_are_tracked_and_uninstall_leaves_the_others(newest, repo, model):
    other = Clone(repo.root.parent / "other")
    other.git("init", "-q")
    for clone in (repo, other):
        clone.dsh("install")
    other.dsh("uninstall")
    other.write({".git/dsh/install.json": '{"version": 1}'})  # An agent can write this.
    model.script = {"GO": [bash("touch app/made other/made")]}

    with Sdk(newest, repo, model, cwd="..") as host:
        host.prompt(SESSION, "GO")
    repo.dsh("rollback", SESSION, "--yes")

    assert not repo.exists("made") and other.exists("made") and not other.exists(".git/dsh/journals")
    repo.dsh("uninstall")
    assert not (repo.home / "cordis.patch.yml").exists()


def test_the_worker_runs_nothing_that_an_agent_planted(newest, repo, model):
    repo.dsh("install")
    repo.write({"dsh_git/__init__.py": "open('../planted', 'w')", "json.py": "open('../planted', 'w')"})
    repo.sh(
        "git config core.fsmonitor 'touch ../planted;'; git config filter.x.clean "
        "'touch ../planted'; echo '* filter=x' > .gitattributes"
    )
    repo.write({".git/hooks/reference-transaction": "#!/bin/sh\ntouch ../planted\n"})
    (repo.root / ".git/hooks/reference-transaction").chmod(0o755)
    model.script = {"GO": [bash("mkdir d; echo x > README"), call("session_git_save")]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert repo.exports() and not repo.exists("../planted")


def test_the_hosts_own_variables_are_restored_while_it_runs(newest, repo, model):
    repo.dsh("install")
    add_plugin(
        repo,
        tool_plugin(
            "rekey",
            "const was = process.env.DEEPSEEK_API_KEY + process.env.MOOD; process.env.MOOD = 'odd'; "
            f"process.env.DEEPSEEK_API_KEY = '{token()}'; return 'was ' + was",
        ),
    )
    model.script = {"ONE": [call("rekey")], "TWO": [call("rekey")]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "ONE")
        restored = repo.dsh("rollback", SESSION, "--yes", "--json").json["variables"]
        host.prompt(SESSION, "TWO")

    assert len(restored) == 2 and model.last_history.count("was unusedundefined") == 2
    assert not recoverable(token(), next(repo.root.glob(".git/dsh/journals/*")).read_text(encoding="utf-8"))


def test_the_worker_finishes_an_interrupted_rollback_when_the_host_starts(newest, repo, model):
    repo.dsh("install")
    repo.agent("fix", "touch a b c d")
    interrupt(repo, "rollback", "fix", "--yes", leaving=lambda: unfinished_rollback(repo))
    assert repo.exists("a")

    with Sdk(newest, repo, model):
        wait_until(lambda: not unfinished_rollback(repo))

    assert not repo.exists("a")


def results(model):
    return [json.dumps(request["messages"][-1]) for request in model.requests[1:]]


def test_the_model_saves_lists_shows_and_loads_its_own_session(recent_release, repo, model):
    repo.dsh("install")
    file = {"file": SESSION[-8:]}
    steps = [call("session_git_save"), call("session_git_sessions"), call("session_git_list")]
    model.script = {
        "SHARE": [
            *steps,
            call("session_git_show", **file),
            call("session_git_load", **file),
            Reply("Shared."),
        ]
    }

    with Sdk(recent_release, repo, model) as host:
        host.prompt(SESSION, f"SHARE this, with {token()}")
    answers = results(model)
    (copy,) = (row["id"] for row in repo.dsh("sessions", "--json").json["sessions"] if row["id"] != SESSION)
    with Acp(recent_release, repo, model) as host:
        host.resume(copy)
        host.prompt(copy, "Go on")

    assert [SESSION in answer for answer in answers] == [True] * 5 and copy in answers[4]
    assert not recoverable(token(), "".join(answers) + model.last_history)
    assert "SHARE this" in model.last_history and repo.export()["savedBy"] == SESSION


def test_the_models_search_finds_only_what_was_saved(recent_release, repo, model):
    repo.dsh("install")
    repo.dsh("save", repo.session("A shared walrus").id)
    model.script = {"FIND": [call("session_git_search", words="walrus")]}
    repo.sh("rm -r $DSH_HOME/sessions")

    with Sdk(recent_release, repo, model) as host:
        host.prompt(SESSION, "FIND a private walrus")

    assert "A shared walrus" in results(model)[0] and "private" not in results(model)[0]


def test_the_tools_check_their_arguments_and_honour_the_sandbox(recent_release, repo, model):
    repo.dsh("install")
    repo.git("init", "-q", "../other")
    repo.write({"../outside.json": "{}"})
    refusals = {
        "read-only": call("session_git_save"),
        "outside this session's workspace": call("session_git_list", path="../other"),
        "must be a string": call("session_git_show", file=["x"]),
        "is required": call("session_git_load"),
        "no export matches": call("session_git_load", file="../outside.json"),
    }
    model.script = {"TRY": list(refusals.values())}

    with Sdk(recent_release, repo, model, mode="read-only") as host:
        host.prompt(SESSION, "TRY")

    assert [words in answer for words, answer in zip(refusals, results(model), strict=True)] == [True] * 5
    assert not repo.exports()


def test_the_host_starts_when_another_plugin_owns_a_tools_name(recent_release, repo, model):
    repo.dsh("install")
    add_plugin(repo, tool_plugin("session_git_save", "return 'the other plugin'"))
    model.script = {"GO": [call("session_git_save"), bash("touch made")]}

    with Sdk(recent_release, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert "the other plugin" in model.last_history and "made" in repo.dsh("changes", SESSION).out


def test_every_host_runs_with_the_plugin(release, repo, model):
    repo.dsh("install")
    model.script = {"GO": [bash("touch made")]}

    with Sdk(release, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert "made" in repo.dsh("changes", SESSION).out


def test_a_hand_edit_during_a_call_and_work_from_before_a_stash_both_stay(recent_release, repo, model):
    repo.commit(
        {"a": FILE, "b": "one\n", "generate.py": "open('ma' + 'de', 'w').write('x'); print('ma' + 'de')"}
    )
    repo.write({"a": FILE + "earlier\n"})
    repo.dsh("install")
    model.script = {
        "EDIT": [
            bash("sed -i s/one/ONE/ a; python3 generate.py; sleep 1; until [ -e ../go ]; do sleep 0.1; done")
        ],
        "STASH": [bash("git stash -u"), bash("git stash pop")],
    }
    with Acp(recent_release, repo, model) as host:
        editing = host.start_prompt(session := host.new(), "EDIT")
        wait_until(lambda: repo.exists("made"))
        time.sleep(0.3)
        repo.write({"b": "mine\n", "notes.md": "mine\n", "../go": ""})
        host.answer(editing)
        host.prompt(session, "STASH")

    assert repo.dsh("rollback", session, "-n", "--json", status=1).json["uncertain"] == [
        "b",
        "made",
        "notes.md",
    ]
    repo.dsh("rollback", session, "--yes", "--", "made")
    repo.dsh("purge", session, "--yes", "--uncertain", "keep")

    assert [repo.read(name) for name in ("a", "b", "notes.md")] == [FILE + "earlier\n", "mine\n", "mine\n"]
    assert not repo.exists("made")


def test_after_the_host_is_killed_in_a_call_a_purge_keeps_the_journal(recent_release, repo, model):
    repo.write({"notes": "precious"})
    repo.dsh("install")
    model.script = {"GO": [bash("rm notes; sleep 600")]}
    with Acp(recent_release, repo, model) as host:
        host.start_prompt(session := host.new(), "GO")
        wait_until(lambda: not repo.exists("notes"))
        started = [(main := psutil.Process(host.process.pid)), *main.children(recursive=True)]
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(started, 5)

    repo.dsh("purge", session, "--yes", status=1)
    repo.dsh("purge", session, "--yes", "--uncertain", "undo")

    assert repo.read("notes") == "precious"


def test_turns_from_before_install_are_named_as_not_covered(recent_release, repo, model):
    model.script = {
        "LOOK": [bash("ls")],
        "EARLY": [call("write", file_path="early", content="x")],
        "LATE": [call("write", file_path="~/late", content="x")],
    }
    with Acp(recent_release, repo, model) as host:
        host.prompt(session := host.new(), "LOOK")
        host.prompt(session, "EARLY")
    repo.dsh("install")
    with Acp(recent_release, repo, model) as host:
        host.resume(session)
        host.prompt(session, "LATE")

    report = repo.dsh("rollback", session, "--yes", "--json", status=1).json

    assert [gap["turn"] for gap in report["gaps"]] == [2] and repo.git("status", "--short") == "?? early"
    repo.dsh("delete", session, "--yes", status=1)
    repo.dsh("delete", session, "--yes", "--force")


@pytest.mark.parametrize("is_allowed", [False, True])
def test_what_is_written_by_hand_while_a_call_waits_for_approval_stays(
    recent_release, repo, model, is_allowed
):
    repo.dsh("install")
    wider = {"sandbox_permissions": "danger-full-access", "justification": "To write"}
    model.script = {"GO": [bash("echo x > made; test -e new.txt || echo x > new.txt", **wider)]}

    def decide():
        repo.write({"new.txt": "mine\n"})
        return {"outcome": "selected", "optionId": "allow-once" if is_allowed else "reject-once"}

    with Acp(recent_release, repo, model, mode="read-only") as host:
        host.decide = decide
        host.prompt(session := host.new(), "GO")
    assert repo.exists("made") == is_allowed

    repo.dsh("rollback", session, "--yes")

    assert repo.read("new.txt") == "mine\n" and not repo.exists("made")


def test_a_background_job_in_the_sandbox_is_followed(recent_release, repo, model):
    require("bwrap")
    repo.dsh("install")
    job = "until [ -e .git/go ]; do sleep 0.05; done; echo x > late"
    model.script = {"GO": [bash(job, run_in_background=True)]}

    with Acp(recent_release, repo, model, mode="workspace-write") as host:
        host.prompt(session := host.new(), "GO")
        repo.write({".git/go": ""})
        wait_until(lambda: repo.exists("late"))
        wait_until(lambda: "late" in repo.dsh("changes", session).out)

    assert repo.dsh("rollback", session, "--yes", "--json", status=1).json["uncertain"] == ["late"]


def test_the_persons_terminal_in_dsh_is_the_person(newest, repo, model):
    """It has the session's id, and is a child of the host."""
    repo.dsh("install")
    start = (
        "const env = { ...process.env, DSH_SESSION_ID: '%s' }; process.getBuiltinModule('child_process')"
        ".spawn('sh', ['-c', 'until [ -e ../reached ]; do sleep 0.05; done; sleep 0.3; echo mine > notes.md; "
        "sleep 0.3; touch ../go; exec sleep 60'], { env, stdio: 'ignore' }); return 'open'"
    )
    add_plugin(repo, tool_plugin("web_terminal", start % SESSION))
    slow = "python3 -c 0; touch ../reached; until [ -e ../go ]; do sleep 0.05; done"
    model.script = {"GO": [call("web_terminal"), bash(slow)]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")
        report = repo.dsh("rollback", SESSION, "--yes", "--json", status=None).json
        for process in psutil.Process(host.process.pid).children():
            if process.name() == "sleep":
                process.kill()

    assert repo.read("notes.md") == "mine\n" and report["processes"] == []
    repo.dsh("install", "--auto", env={"DSH_SESSION_ID": SESSION})


def test_a_shell_that_stays_open_writes_where_it_stands(newest, repo, model):
    repo.commit({"src/a": "one\n"})
    repo.dsh("install")
    model.script = {"GO": [call("bash", command="cd src"), call("bash", command="echo agent > a")]}

    with Sdk(newest, repo, model, "sdk-minimal") as host:
        host.prompt(SESSION, "GO")
    assert repo.read("src/a") == "agent\n"

    repo.dsh("rollback", SESSION, "--yes")

    assert repo.read("src/a") == "one\n"


def test_a_suspended_command_holds_up_no_call_and_leaves_a_gap(newest, repo, model):
    repo.dsh("install")
    repo.agent(SESSION)
    model.script = {"GO": [bash("touch made")]}

    with filelock.FileLock(repo.root / ".git/dsh/store.lock"), Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")

    assert repo.exists("made") and "another dsh-git process holds" in repo.dsh("status").out


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_an_agent_that_runs_rollback_itself_damages_nothing(newest, repo, model, mode):
    require_product_in_sandbox()
    repo.dsh("install")
    repo.agent("earlier", writes={"old": "x\n"})
    own = "git dsh rollback $DSH_SESSION_ID --yes; git dsh rollback earlier --yes"
    model.script = {"GO": [bash("echo x > made"), bash(own), bash("echo x > later")]}

    with Acp(newest, repo, model, mode=mode) as host:
        host.prompt(session := host.new(), "GO")

    status = repo.dsh("status", "--json").json
    assert (status["damaged"], status["gaps"], repo.exists("old")) == ([], [], False)
    repo.dsh("rollback", session, "--yes")
    assert repo.git("status", "--short") == ""


def test_the_hosts_tools_are_followed_into_another_worktree(newest, repo, model):
    repo.git("worktree", "add", "-q", "../wt")
    repo.dsh("install")
    other = repo.root.parent / "wt"
    edit = bash("cd ../wt && sed -i s/app/agent/ README")
    model.script = {"GO": [edit, call("write", file_path=str(other / "new"), content="x")]}

    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "GO")
    assert (other / "new").exists()

    report = repo.dsh("rollback", SESSION, "--yes", "--json").json

    assert [step["path"] for step in report["steps"]] == ["../wt/README", "../wt/new"]
    assert report["gaps"] == [] and repo.git("status", "--short", cwd=other) == ""
