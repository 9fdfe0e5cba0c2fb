"""What Git would not publish, a save does not publish."""

import json

import pytest

from tests.support.logs import Log
from tests.support.secrets import characters

ROW = "Ann Example,12 Harbour Road"


@pytest.fixture
def repo(repo):
    repo.commit({".gitignore": "private/\n*.local.md\nnode_modules/\n*.key\n", "src/app.py": "print(1)\n"})
    repo.write({"private/customers.csv": f"name,address\n{ROW}\n", "AGENTS.local.md": f"{ROW}\n"})
    repo.write({"../diary.txt": f"{ROW}\n", "node_modules/a/index.js": f"{ROW}\n", "draft.txt": f"{ROW}\n"})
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
        bash("cat /etc/passwd; head -n 5 src/app.py"),
        bash("wc -l private/customers.csv; ls private", "2 Harbour"),
        bash(
            "python check.py private/customers.csv > /dev/null", "private/customers.csv:2:Harbour is no town"
        ),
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
