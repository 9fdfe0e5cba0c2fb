"""What Git would not publish, a save does not publish."""

import json
import time

import pytest

from tests.support.logs import Log, all_text, pieces
from tests.support.programs import require
from tests.support.secrets import characters
from tests.support.systems import IS_ROOT, IS_WINDOWS

ROW = "Ann Example,12 Harbour Road"


@pytest.fixture
def repo(repo):
    repo.commit({".gitignore": "private/\n*.local.md\nnode_modules/\n*.key\n", "src/app.py": "print(1)\n"})
    repo.write({"private/customers.csv": f"name,address\n{ROW}\n", "AGENTS.local.md": f"{ROW}\n"})
    repo.write({"../diary.txt": f"{ROW}\n", "node_modules/a/index.js": f"{ROW}\n", "draft.txt": f"{ROW}\n"})
    if not IS_WINDOWS:
        repo.sh("ln -s ../diary.txt link")
    return repo


def saved(repo, tool, arguments, output, *options, **extra):
    Log(repo.root).user("Go").tool(tool, arguments, output, **extra).store(repo.home)
    done = repo.dsh("save", *options)
    return done.out, json.dumps(repo.export())


def bash(command, output=ROW):
    return "bash", {"command": command}, output


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (("read", {"file_path": "private/customers.csv"}, f"1: {ROW}"), "private/customers.csv"),
        (("read", {"file_path": "private/gone.csv"}, f"1: {ROW}"), "private/gone.csv"),
        (("read", {"file_path": "../diary.txt"}, ROW), "diary.txt"),
        (("read", {"file_path": "link"}, ROW), "link"),
        (("grep", {"pattern": "Ann", "path": "private"}, f"private/customers.csv\nLine 2: {ROW}"), "private"),
        (("write", {"file_path": "private/new.csv", "content": ROW}, "Created"), "private/new.csv"),
        (
            ("edit", {"file_path": "AGENTS.local.md", "old_string": ROW, "new_string": "x"}, "Done"),
            "AGENTS.local.md",
        ),
        (("str_replace_editor", {"command": "view", "path": "AGENTS.local.md"}, ROW), "AGENTS.local.md"),
        (("pwsh", {"command": "Get-Content private/customers.csv"}, ROW), "private/customers.csv"),
        (("bash", {"command": "cat customers.csv", "workdir": "private"}, ROW), "private/customers.csv"),
        (bash("cat AGENTS.local.md"), "AGENTS.local.md"),
        (bash("cd private && head -n 5 *.csv | tr a-z a-z"), "private/customers.csv"),
        (bash("sudo awk -F, '{print $2}' private/customers.csv", "12 Harbour Road"), "private/customers.csv"),
        (
            bash("cat private/customers.csv 2>/dev/null | cut -d, -f2", "12 Harbour Road"),
            "private/customers.csv",
        ),
        (bash("cut -d, -f2 < private/customers.csv", "12 Harbour Road"), "private/customers.csv"),
        (bash("bash -c 'cat private/*.csv'"), "private/customers.csv"),
        (bash("find private -type f | xargs cat"), "private"),
        (bash("cat 'private/vendor/客户 (1).txt'"), "客户"),
        (bash(f"{{ echo '{ROW}'; }} > AGENTS.local.md", ""), "AGENTS.local.md"),
        (bash(f"python -c \"open('AGENTS.local.md', 'w').write('{ROW}')\"", ""), "AGENTS.local.md"),
        (("apply_patch", {"input": f"*** Add File: AGENTS.local.md\n+{ROW}\n"}, "Done"), "AGENTS.local.md"),
        (("mcp__fs__read", {"paths": ["AGENTS.local.md"]}, ROW), "AGENTS.local.md"),
        (("grep", {"pattern": "Ann"}, f"Found 1 match\n\nAGENTS.local.md\nLine 1: {ROW}"), "AGENTS.local.md"),
        (bash("tr a a < private/customers.csv"), "private/customers.csv"),
        (
            bash("grep -rn Ann .", f"./src/app.py:1:Ann\n./private/customers.csv:2:{ROW}"),
            "private/customers.csv",
        ),
        (bash("python -c \"print(open('private/customers.csv').read())\""), "private/customers.csv"),
        (bash(f"cat > private/new.csv <<'EOF'\n{ROW}\nEOF\nls", "src"), "private/new.csv"),
        (bash(f"echo '{ROW}' | tee -a ../diary.txt"), "diary.txt"),
        (bash(f"sed -i 's/x/{ROW}/' AGENTS.local.md", ""), "AGENTS.local.md"),
    ],
    ids=lambda value: json.dumps(value[1])[:60] if isinstance(value, tuple) else "",
)
def test_a_private_files_contents_are_withheld_and_the_file_is_named(repo, call, name):
    told, export = saved(repo, *call)

    assert "Harbour" not in export and name in told and "left out the contents of" in export
    repo.dsh("check")


@pytest.mark.parametrize(
    "call",
    [
        ("read", {"file_path": "src/app.py"}, ROW),
        ("read", {"file_path": "draft.txt"}, ROW),
        ("read", {"file_path": "node_modules/a/index.js"}, ROW),
        bash("cat /etc/passwd; head -n 5 src/app.py", "Harbour"),
        bash("wc -l private/customers.csv; ls private", "2 Harbour"),
        bash("python check.py private/customers.csv > /dev/null", "private/customers.csv:2: error: Harbour"),
        bash("make test > private/log; echo Harbour", "Harbour"),
    ],
    ids=lambda call: json.dumps(call[1])[:60],
)
def test_what_git_would_publish_and_what_only_names_a_private_file_stay(repo, call):
    told, export = saved(repo, *call)

    assert "Harbour" in export and "withheld" not in told


def test_the_output_of_a_background_job_and_of_a_programs_call_is_withheld(repo):
    log = Log(repo.root).user("Go").tool(*bash("cat private/customers.csv", "started background job bash-7"))
    log.tool("job_output", {"job_id": "bash-7"}, ROW)
    inner = {
        "rootCallId": "outer",
        "subCallId": "outer:1",
        "name": "read",
        "arguments": {"file_path": "link"},
    }
    log.add("tool/call", {"callId": "outer", "name": "run_code", "arguments": "{}"})
    log.add("tool/code-dispatch-start", inner)
    log.add("tool/code-dispatch", {**inner, "content": [{"type": "text", "text": ROW}]})
    log.add("tool/result", {"message": {"toolCallId": "outer", "content": [{"type": "text", "text": ROW}]}})
    log.store(repo.home)

    repo.dsh("save")

    assert "Harbour" not in repo.objects()


def test_a_write_that_was_cut_off_is_withheld(repo):
    pieces = ['{"file_path": "private/n', 'ew.csv", "content": "12 Har', "bour Ro"]
    stream = [{"type": "tool-call-chunks", "index": 0, "args": pieces}]
    Log(repo.root).user("Go").add("assistant/attempt", {"stream": stream}).store(repo.home)

    repo.dsh("save")

    assert "bour" not in repo.objects()


def test_a_secret_in_a_withheld_file_goes_wherever_else_it_stands(repo):
    key = characters(32, "0123456789abcdef")
    log = Log(repo.root).user("Go").tool("read", {"file_path": "private/blob"}, f"1: {key}")
    log.assistant([f"It holds {key}."]).store(repo.home)

    repo.dsh("save")

    assert key not in repo.objects()


def test_private_files_are_included_when_asked_and_do_not_leave_through_that_save_later(author):
    author.commit({".gitignore": "private/\n"})
    _, export = saved(author, "read", {"file_path": "private/a"}, ROW, "--private-files")
    assert ROW in export

    author.dsh("save")
    author.dsh("push")

    assert "Harbour" not in author.objects("../origin.git")


def test_a_withheld_file_stays_so_on_a_branch_without_its_ignore_rule(repo):
    saved(repo, "read", {"file_path": "private/customers.csv"}, ROW)
    repo.sh("git rm -q .gitignore")

    repo.dsh("save")

    assert "Harbour" not in repo.objects()


def test_a_save_shows_where_each_secret_stood_and_never_the_secret(repo):
    key = characters(24)

    told, _ = saved(repo, *bash("env", f"PORT=80\nSHOP_API_KEY={key}\nagain {key}"))

    assert "turn 1: SHOP_API_KEY=[REDACTED:api-key:1] (and 1 more place)" in told and key not in told


def test_the_projects_name_as_a_password_goes_only_where_it_is_the_password(repo):
    repo.commit({".gitignore": ".env\n", "shopfront/db.py": ""})
    repo.write({".env": "DB_PASSWORD=shopfront\n"})
    log = Log(repo.root, "shopfront is slow").user("shopfront is slow; password=shopfront")
    log.tool(*bash("python -c 'import shopfront.db'", "ok")).store(repo.home)

    repo.dsh("save")

    export = json.dumps(repo.export())
    assert "shopfront is slow; password=[REDACTED:" in export and "import shopfront.db" in export
    repo.dsh("check")


def test_a_committed_word_under_a_secrets_name_leaves_paths_and_patches_alone(author):
    text = 'SECRET_KEY = "config"\n' + "\n" * 8
    author.commit({"config.py": f"{text}old\n"})
    log = Log(author.root).user("Go").tool("read", {"file_path": "config.py"}, text)
    log.store(author.home)
    author.agent(log.id, "sed -i s/old/new/ config.py")
    author.dsh("save")
    author.dsh("push")
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    teammate.dsh("apply", log.id, "--yes")

    assert teammate.read("config.py").endswith("new\n") and '"config.py\\"' in json.dumps(author.export())


def test_what_a_save_hid_stays_hidden_once_the_file_and_the_secret_are_gone(repo):
    repo.write({".git/info/exclude": ".env\n", ".env": "DB_PASSWORD=zq-4471-umber\n"})
    log = Log(repo.root).user("Try zq-4471-umber").tool(*bash("python show.py private/customers.csv"))
    log.store(repo.home)
    repo.dsh("save")
    repo.sh("rm -r private .env .git/dsh")
    assert "Unchanged" in repo.dsh("save").out

    log.user("Again zq-4471-umber").store(repo.home)
    repo.dsh("save")

    assert "Harbour" not in repo.objects() and "umber" not in repo.objects()


def test_a_value_that_is_allowed_later_comes_back(repo):
    _, export = saved(repo, *bash("env", "API_KEY=plum-4471"))
    repo.write({".dsh-git.yaml": "allow: [plum-4471]\n"})

    repo.dsh("save")

    assert "plum" not in export and "plum-4471" in str(repo.export())


@pytest.mark.parametrize("home", ["C:\\Users\\dev", "D:\\g<1>\\1"])
def test_a_home_with_backslashes_in_its_path_is_text_and_no_template(repo, home):
    Log(repo.root).user("Go").tool(*bash("cat $HOME/notes; ls", "src")).store(repo.home)

    repo.dsh("save", env={"HOME": str(repo.root.parent / home)})

    assert repo.export()["stats"]["toolCalls"] == 1


def conversation(repo, *calls, answer="Done"):
    log = Log(repo.root).user("Go")
    for call in calls:
        log.tool(*call)
    log.assistant(pieces(answer)).store(repo.home)
    return log


def exported(repo):
    repo.dsh("save")
    return all_text(repo.export())


def test_a_reply_that_quotes_a_private_file_is_withheld_even_once_the_file_is_gone(repo):
    log = conversation(repo, bash("grep -rh Ann .", f"{ROW}\nprint(1)"), answer=f"I found `{ROW}` there.")
    assert "Harbour" not in exported(repo) and "I found `(dsh-git left out" in exported(repo)

    repo.sh("rm -r private AGENTS.local.md")
    log.user("Again").assistant(["It was ann example, 12 harbour road."]).store(repo.home)

    assert "arbour" not in exported(repo) and "print(1)" in exported(repo)


def test_a_labelled_line_is_withheld_whatever_the_file_holds_today(repo):
    output = "./private/old.csv:7:Bob Gone,3 Quay\n./private/old.csv-8-Next\n./src/app.py:1:print(1)"
    conversation(repo, bash("grep -rn -A1 Bob .", output))

    assert not any(word in exported(repo) for word in ("Bob Gone", "Next")) and "print(1)" in exported(repo)


def test_only_the_files_lines_go_from_a_command_that_prints_more(repo):
    repo.write({"private/.env": "PORT=80\nMODE=quiet\n"})
    conversation(repo, bash("cat private/.env; pytest -q", "PORT=80\nMODE=quiet\n1 failed in 0.2s"))

    assert "MODE=" not in exported(repo) and "PORT=" not in exported(repo) and "1 failed" in exported(repo)


def test_a_shell_that_stays_open_keeps_its_directory(repo):
    conversation(repo, bash("cd private", ""), bash("cut -c1-7 customers.csv", "Ann Exa"))

    assert "Ann Exa" not in exported(repo)


@pytest.mark.parametrize(
    "make_private",
    [
        "echo 'notes.txt filter=git-crypt' > .gitattributes",
        "git update-index --skip-worktree notes.txt",
    ],
    ids=["encrypted", "skipped"],
)
def test_a_tracked_file_that_git_would_not_publish_as_it_is_stays_out_of_export_and_journal(
    repo, make_private
):
    repo.sh(
        f"echo x > notes.txt; git add notes.txt; git commit -qm A; {make_private}; echo '{ROW}' > notes.txt"
    )
    log = conversation(repo, ("read", {"file_path": "notes.txt"}, f"1: {ROW}"))
    repo.agent(log.id, "echo more >> notes.txt")

    assert "Harbour" not in exported(repo) + repo.git("show", f"refs/dsh/sessions/{log.id}:journal.json")


def test_a_file_in_a_submodule_is_private_and_one_in_another_worktree_is_not(repo):
    repo.sh("git init -q ../lib; echo 'the inner secret sauce' > ../lib/a; git -C ../lib add a")
    repo.sh("git -C ../lib commit -qm A; git submodule -q add ../lib lib; git worktree add -q ../other")
    conversation(
        repo,
        ("read", {"file_path": "lib/a"}, "1: the inner secret sauce"),
        ("read", {"file_path": "../other/src/app.py"}, "1: print(1)"),
    )

    assert "sauce" not in exported(repo) and "print(1)" in exported(repo)


def test_a_private_line_that_was_pasted_into_a_tracked_file_is_public_once_it_is_committed(repo):
    log = conversation(repo, bash("grep -rh Ann private"), answer=f"Added {ROW}")
    repo.agent(log.id, "tail -1 private/customers.csv >> src/app.py")

    assert "Harbour" not in exported(repo) + repo.git("show", f"refs/dsh/sessions/{log.id}:journal.json")

    repo.git("commit", "-qam", "Public")
    conversation(repo, bash("grep -rh Ann private"), answer=f"Added {ROW}")
    assert f"Added {ROW}" in repo.read(repo.dsh("save", "--json").json["results"][0]["file"])


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "plugin:memory"},
        {"kind": "plugin", "plugin": "tomorrows-plugin"},
        {"kind": "session-reference"},
        {"kind": "runtime-context", "sections": [{"name": "memory", "text": "She lives at Harbour Road 12"}]},
    ],
    ids=str,
)
def test_what_an_unknown_source_told_the_model_is_withheld_and_so_is_a_quotation_of_it(repo, source):
    told = {"role": "user", "id": "m", "content": [{"type": "text", "text": "She lives at Harbour Road 12"}]}
    log = Log(repo.root).user("Go").add("user/message", told | {"source": source})
    log.assistant(["I recall: she lives at Harbour Road 12."]).store(repo.home)

    assert "Harbour" not in exported(repo) and "I recall" in exported(repo)


@pytest.mark.parametrize(
    "call",
    [
        ("session_git_sessions", {}, json.dumps({"items": [{"title": "Resign from Globex"}]})),
        ("session_search", {"query": "x"}, "Resign from Globex"),
        ("tomorrows_tool", {}, "Resign from Globex"),
        ("mcp__memory__read_graph", {}, "Resign from Globex"),
        bash("git dsh search resign", "Resign from Globex"),
    ],
    ids=lambda call: call[0],
)
def test_what_a_tool_says_of_other_sessions_or_memories_is_withheld(repo, call):
    conversation(repo, call, answer="One is called Resign from Globex.")

    assert "Globex" not in exported(repo) and "One is called" in exported(repo)


@pytest.mark.parametrize(
    ("commands", "is_kept"),
    [
        (["pytest > /tmp/run-7.log", "tail /tmp/run-7.log"], True),
        (["make 2>&1 | tee private/build.log", "cat private/build.log"], True),
        (["cat > /tmp/try-7.py <<EOF\nNEEDED\nEOF", "cat /tmp/try-7.py"], True),
        (["mkdir /tmp/work-7; pytest --junitxml=/tmp/work-7/r.xml", "cat /tmp/work-7/r.xml"], True),
        (["base64 private/customers.csv > /tmp/copy-7", "cat /tmp/copy-7"], False),
        (["cp private/customers.csv /tmp/copy-7.log", "cat /tmp/copy-7.log"], False),
        (["date >> private/diary.log", "cat private/diary.log"], False),
        (["pg_dump shop > private/dump.sql", "head private/dump.sql"], False),
        (["cat /tmp/someone-elses-7.txt"], False),
    ],
    ids=str,
)
def test_its_own_logs_and_scratch_files_stay_unless_they_were_made_from_a_private_file(
    repo, commands, is_kept
):
    *earlier, last = commands
    conversation(repo, *(bash(command, "") for command in earlier), bash(last, "NEEDED"))

    assert ("NEEDED" in exported(repo)) == is_kept


@pytest.mark.parametrize(
    "command",
    ["nice vault kv get -field=x app", "zsh -c 'gh auth token'", "npx infisical secrets get X --plain"],
)
def test_a_secret_is_found_behind_every_wrapper(repo, command):
    conversation(repo, bash(command, value := characters(14)))

    assert value not in exported(repo)


def test_a_file_that_is_too_large_to_compare_is_named(repo):
    repo.write({"private/huge.csv": "row,of,data\n" * 400_000})
    conversation(repo, bash("grep -rh Ann ."))

    assert "private/huge.csv" in repo.dsh("save").err


PLAN = "Acme will acquire Globex for nine million"


def given(source, text):
    return {"role": "user", "id": "m", "content": [{"type": "text", "text": text}], "source": source}


@pytest.mark.parametrize(
    "message",
    [
        given({"kind": "agent-instructions", "changes": [{"path": "~/AGENTS.md"}]}, f"# Notes\n- {PLAN}"),
        given({"kind": "skill"}, f'<skill_content name="deals">\n{PLAN}\n</skill_content>'),
        given({"kind": "plugin:memory"}, f"<memory>{PLAN}</memory>"),
        given({"kind": "plugin:memory"}, f"[memory]\n{PLAN}"),
        given({"plugin": "memory"}, PLAN),
    ],
    ids=["instructions", "skill", "markup", "brackets", "no kind"],
)
def test_a_reply_that_quotes_any_withheld_message_is_withheld(repo, message):
    Log(repo.root).user("Go").add("user/message", message).assistant([f"I recall: {PLAN}."]).store(repo.home)

    assert "Globex" not in exported(repo) and "I recall" in exported(repo)


@pytest.mark.parametrize(
    "call",
    [
        bash("ls; cat private/gone.md", f"src\n{PLAN}"),
        bash("cat private/gone.md", f"[1] {PLAN}"),
        bash("cut -d, -f3 private/gone.csv", PLAN),
        ("write", {"file_path": "private/gone.md", "content": f"{PLAN}\n"}, "Created"),
        bash(f"cat > private/gone.md <<EOF\n{PLAN}\nEOF", ""),
    ],
    ids=lambda call: json.dumps(call[1])[:40],
)
def test_a_reply_that_quotes_any_withheld_call_is_withheld_though_the_file_is_gone(repo, call):
    conversation(repo, call, answer=f"It says: {PLAN}.")

    assert "Globex" not in exported(repo) and "It says" in exported(repo)


def test_a_memory_does_not_become_public_when_a_tool_prints_what_the_model_made_of_it(repo):
    log = Log(repo.root).user("Go").add("user/message", given({"kind": "plugin:memory"}, PLAN))
    log.tool(*bash(f"git commit -m '{PLAN}'", f"[main 1a2b3c4] {PLAN}")).store(repo.home)

    assert "Globex" not in exported(repo)


def test_a_memory_of_what_a_tool_then_shows_by_itself_stays_in_that_output(repo):
    log = Log(repo.root).user("Go").add("user/message", given({"kind": "plugin:memory"}, PLAN))
    log.tool(*bash("git log -1 --format=%s", PLAN)).store(repo.home)

    assert "Globex" in exported(repo)


@pytest.mark.parametrize(
    ("name", "text", "commands"),
    [
        ("private/out/people.csv", f"deal\n{PLAN}\n", ["cat private/out/people.csv"]),
        ("private/target/n.md", PLAN, ["cat private/target/n.md"]),
        ("private/prod.log", PLAN, ["python show.py private/prod.log"]),
        ("private/prod.log", PLAN, ["touch private/prod.log", "cat private/prod.log"]),
        ("private/c.json", json.dumps({"a": PLAN, "b": 1}), ["python show.py"]),
        ("private/n.md", f"{PLAN}\n", ["python show.py"]),
        ("private/n.md", f"\0\n{PLAN}\n", ["python show.py private/n.md"]),
        ("private/n.md", PLAN, ["grep --regexp=Acme private/n.md -o"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_neither_a_files_name_nor_what_a_program_prints_around_a_line_lets_it_through(
    repo, name, text, commands
):
    repo.write({name: text})
    time.sleep(0.05)  # The file is older than the session.
    *earlier, last = commands
    conversation(repo, *(bash(command, "") for command in earlier), bash(last, f"Row: {PLAN} (3 hits)"))

    assert "Globex" not in exported(repo)


@pytest.mark.parametrize(
    "command",
    [
        "pytest | grep -A 3 /api/users",
        "pytest | sed -e 's/a/b/' -e '/^warn/d'",
        "pytest | awk -F : -v n=1 /api/",
        "pytest | rg -C 2 -e /api/users -e /api/teams",
        "pytest | tr / -",
    ],
)
def test_a_filters_pattern_is_no_private_file(repo, command):
    conversation(repo, bash(command, "NEEDED"))

    assert "NEEDED" in exported(repo)


def test_tracked_code_stays_though_a_private_note_spells_it_otherwise(repo):
    repo.commit({"src/app.py": "x = compute_grand_total(items)\n"})
    repo.write({"private/n.md": "Compute grand total(items)\n"})
    conversation(repo, bash("wc private/n.md", "1"), bash("cat src/app.py", "x = compute_grand_total(items)"))

    assert "compute_grand_total" in exported(repo)


def test_a_title_that_was_cut_from_a_private_line_is_withheld_and_names_no_file(repo):
    repo.write({"private/n.md": f"{PLAN}\n"})
    log = (
        Log(repo.root, f"Is it so? {PLAN}"[:34]).user(f"Is it so? {PLAN}").tool(*bash("wc private/n.md", "1"))
    )
    log.store(repo.home)
    assert "acquire" not in exported(repo) and "acme" not in repo.exports()[0].name

    log.user("And what is so now?").store(repo.home)

    assert "acquire" not in exported(repo) + repo.objects() and "what is so now" in exported(repo)


@pytest.mark.parametrize("name", ["private/conf.yaml", "private/notes.md"])
def test_a_value_behind_a_label_is_followed(repo, name):
    repo.write({name: (text := "- name: Thistlewood Holdings\n  mode: development\n")})
    conversation(repo, bash(f"cat {name}", text), answer="It is Thistlewood Holdings, in development.")

    assert "Thistlewood" not in exported(repo) and "in development" in exported(repo)


FAILURE = "FAIL: test_sum (test_a.Sums)\nself.assertEqual(1+1,3)\nAssertionError: 2 is not 3"


@pytest.mark.parametrize("is_older", [False, True])
def test_a_failure_stays_though_a_script_also_wrote_it_to_a_log(repo, is_older):
    repo.write({"private/test.log": FAILURE} if is_older else {})
    time.sleep(0.05)
    log = (
        Log(repo.root)
        .user("Go")
        .tool(*bash("make test", FAILURE))
        .tool(*bash("cat private/test.log", FAILURE))
    )
    repo.write({"private/test.log": FAILURE})
    log.assistant(["It fails with AssertionError: 2 is not 3"])
    for event in log.events:
        event["time"] = log.header["createdAt"] + 500 * max(0, event["seq"] - 4)
    log.store(repo.home)

    assert FAILURE in exported(repo) and "with AssertionError" in exported(repo)
    assert ("left out" in exported(repo)) == is_older


def test_what_was_typed_stays_though_a_private_file_that_nothing_opened_has_it_too(repo):
    repo.write({"private/todo.md": "Fix the rounding in checkout\n"})
    log = Log(repo.root).user("Fix the rounding in checkout")
    log.tool(*bash("git commit -m 'Fix the rounding in checkout'", "[main 1] Fix the rounding in checkout"))
    log.store(repo.home)

    assert "left out" not in exported(repo)


@pytest.mark.parametrize("separator", ";\t")
def test_a_cell_is_followed_whatever_separates_it(repo, separator):
    repo.write({"private/a.csv": "name,deal\nBob Stone,Globex Takeover\n".replace(",", separator)})
    conversation(repo, bash("wc private/a.csv", "2"), answer="It is the Globex Takeover.")

    assert "Globex" not in exported(repo)


@pytest.mark.skipif(IS_WINDOWS, reason="a mode does not close a file there")
@pytest.mark.parametrize(
    ("command", "closed"),
    [
        ("python show.py private/customers.csv", "private/customers.csv"),
        ("python show.py; cat private/customers.csv", "private"),
        ("grep -rh Ann .", "private/customers.csv"),
        ("grep -rh Ann .", "private"),
    ],
)
def test_a_private_file_that_cannot_be_read_is_named(repo, command, closed):
    conversation(repo, bash(command))
    # Without these two capabilities, root is bound by a file's mode too.
    as_user = [require("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []
    repo.sh(f"chmod 0 {closed}")

    done = repo.run(*as_user, "git-dsh", "save", status=None)

    repo.sh(f"chmod 700 {closed}")
    assert done.status == 0 and f"not compared with the session: 1 ({closed}" in done.err


@pytest.mark.parametrize(
    ("make_private", "spelling"),
    [
        ("echo 'notes.txt filter=git-crypt' > .gitattributes", "NOTES.txt"),
        ("git update-index --skip-worktree notes.txt; echo more >> notes.txt", "Notes.TXT"),
        ("true", ".GIT/notes"),
    ],
    ids=["encrypted", "skipped", "in .git"],
)
def test_a_private_file_is_withheld_in_any_letter_case(repo, make_private, spelling):
    repo.commit({"notes.txt": "x\n"})
    repo.sh(make_private)
    conversation(repo, ("read", {"file_path": spelling}, "1: Bob Gone,3 Quay"))

    assert "Bob Gone" not in exported(repo)


def test_a_withheld_file_stays_so_in_any_letter_case_once_its_ignore_rule_is_gone(repo):
    log = conversation(repo, ("read", {"file_path": "private/customers.csv"}, ROW))
    repo.dsh("save")
    repo.sh("git rm -q .gitignore")

    log.user("Again").tool("read", {"file_path": "Private/Customers.csv"}, "Bob Gone,3 Quay").store(repo.home)

    assert "Bob Gone" not in exported(repo)


def test_a_private_file_that_a_tool_is_given_with_backslashes_is_followed(repo):
    repo.write({"private/names.md": f"{PLAN}\n"})
    conversation(repo, ("mcp__fs__count", {"paths": ["private\\names.md"]}, "1"), answer=f"It says: {PLAN}.")

    assert "Globex" not in exported(repo)


@pytest.mark.parametrize(("folder", "separator"), [("temp", "/"), ("temp", "\\"), ("Ann Lee", "/")])
def test_the_whole_of_a_withheld_output_is_private_however_its_path_is_spelled(repo, folder, separator):
    spilled, other = (
        repo.root.parent / folder / "dsh-spill-x/session-1" / name for name in ("a.txt", "b.txt")
    )
    stored_at = spilled.as_posix().replace("/", separator)
    conversation(
        repo,
        bash(
            "base64 private/customers.csv", f"QW5u\n(Full formatted result stored at: {stored_at}. Read it.)"
        ),
        ("read", {"file_path": str(spilled)}, "1: SGFyYm91cg"),
        ("read", {"file_path": str(other)}, "1: NEEDED"),
    )

    assert "SGFyYm91cg" not in exported(repo) and "NEEDED" in exported(repo)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_private_file_with_a_byte_order_mark_is_compared(repo, encoding):
    repo.write({"private/n.md": f"\ufeff{PLAN}\r\n".encode(encoding)})
    conversation(repo, bash("python show.py private/n.md", PLAN))

    assert "Globex" not in exported(repo)


def test_every_group_of_matches_under_a_private_files_heading_is_withheld(repo):
    output = "private/old.csv\n1:Bob First\n2-Next\n--\n7:Bob Later\n\nsrc/app.py\n1:print(1)"
    conversation(repo, bash("rg --heading -n -A1 Bob", output))

    assert "Bob Later" not in exported(repo) and "print(1)" in exported(repo)


@pytest.mark.parametrize("command", ["Get-Content private/名单.csv", "python report.py private/名单.csv"])
def test_a_private_file_in_the_chinese_code_page_is_withheld(repo, command):
    row = "张三丰,北京市海淀区中关村大街一号"
    repo.write({"private/名单.csv": f"姓名,地址\r\n{row}\r\n".encode("gbk")})

    _, export = saved(repo, "pwsh", {"command": command}, row)

    assert "中关村" not in str(json.loads(export))


@pytest.mark.parametrize(
    "command",
    [
        "Set-Location ~; Get-Content note.txt",
        r"Get-Content '~\note.txt'",
        r"Get-ChildItem ~\*.txt | Get-Content",
        r"Get-ChildItem private\note.txt | Select-String .",
        'Get-Content (Join-Path $HOME "note.txt")',
        "Get-Content (Join-Path -Path private -ChildPath note.txt) -Raw",
        r"cmd /c type %HOME%\note.txt",
        r'cmd.exe /c "type private\note.txt"',
        r"[Convert]::ToBase64String([IO.File]::ReadAllBytes('private\note.txt'))",
        r"(Get-Content private\note.txt -Raw).Trim()",
        r'findstr /i "a" private\note.txt',
    ],
)
def test_what_powershell_printed_of_a_private_file_is_withheld_though_it_has_changed(repo, command):
    repo.write({"private/note.txt": "Something else\n", repo.user_home / "note.txt": "Something else\n"})

    _, export = saved(repo, "pwsh", {"command": command}, "Globex owes us money")

    assert "Globex" not in export
