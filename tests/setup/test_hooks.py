import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.conftest import PROJECT
from tests.support.logs import Log
from tests.support.programs import require
from tests.support.secrets import password, recoverable, token
from tests.support.versions import CONFIG_HOOKS, git_has

PYTHON = Path(sys.executable).as_posix()
EXPORT = ".dsh-sessions/a.json"
CLEAN = Log().user("Hello").text()
LEAKY = Log().user(f"use {token()}").text()


def hook(repo, path, body):
    repo.write({path: f"#!/bin/sh\n{body}\n"})
    (repo.root / path).chmod(0o755)


def assert_protected(repo, *command, **options):
    repo.write({EXPORT: LEAKY})
    repo.git("add", EXPORT)
    repo.run(*(command or ("git", "commit", "-qm", "Share")), **options)
    assert "[REDACTED:github-pat:1]" in repo.git("show", f"HEAD:{EXPORT}")


@pytest.mark.parametrize(
    "how",
    [
        f"git add {EXPORT}; git commit -qm x",
        "git commit -qam x",
        f"git commit -qm x {EXPORT}",
        f"git commit -qim x {EXPORT}",
    ],
)
def test_the_commit_succeeds_the_first_time_and_no_secret_stays_staged(repo, how):
    repo.commit({EXPORT: CLEAN})
    repo.dsh("install", "--no-host")
    repo.write({EXPORT: LEAKY})

    repo.sh(how)

    assert repo.git("rev-list", "--count", "HEAD") == "3" and repo.git("status", "--porcelain") == ""
    assert not recoverable(token(), repo.git("log", "-p", "--no-textconv") + repo.read(EXPORT))


def test_an_unstaged_edit_stays_and_stays_unstaged(repo):
    repo.dsh("install", "--no-host")
    repo.write({EXPORT: LEAKY})
    repo.git("add", EXPORT)
    repo.write({EXPORT: LEAKY.replace("Fix the", "Edited")})

    repo.git("commit", "-qm", "Share")

    assert "Edited" in repo.read(EXPORT) and "Edited" not in repo.git("show", f"HEAD:{EXPORT}")
    assert not recoverable(token(), repo.read(EXPORT) + repo.git("show", f"HEAD:{EXPORT}"))


def test_the_hook_renames_a_file_whose_name_leaks(repo):
    repo.dsh("install", "--no-host")
    name = f"session-{token().lower().replace('_', '-')}-12345678.json"

    repo.commit({f".dsh-sessions/{name}": Log(title=token(), id="s12345678").user(token()).text()})

    assert (
        repo.git("ls-tree", "-r", "--name-only", "HEAD", ".dsh-sessions")
        == ".dsh-sessions/session-redacted-github-pat-1-12345678.json"
    )
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("contents", [{EXPORT: CLEAN[:-9]}, {EXPORT: CLEAN, ".dsh-git.yaml": "oops: 1"}])
def test_a_gate_that_cannot_scan_stops_the_commit(repo, contents):
    repo.dsh("install", "--no-host")
    repo.write(contents)

    repo.sh("git add -A; git commit -m x", status=1)


def test_a_clean_result_is_forgotten_when_the_rules_change(repo):
    repo.dsh("install", "--no-host")
    repo.session("the word is marzipan")
    repo.dsh("save")

    repo.write({".env": "A_SECRET=marzipan\n", ".gitignore": ".env\n"})
    repo.commit()

    assert "marzipan" not in repo.git("log", "-p", "--no-textconv")


def test_an_existing_hook_still_runs_under_its_own_name_and_comes_back(repo):
    hook(repo, ".git/hooks/pre-commit", 'basename "$0" >> ../ran; test ! -e veto')
    before = (
        repo.read(".git/hooks/pre-commit"),
        repo.read(".git/config"),
        sorted((repo.root / ".git/hooks").iterdir()),
    )
    repo.dsh("install", "--no-host")
    repo.dsh("install", "--no-host")

    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert_protected(repo)
    repo.sh("touch veto; git commit --allow-empty -m x", status=1)
    repo.dsh("uninstall")

    assert repo.read("../ran") == "pre-commit\n" * 2
    assert (
        repo.read(".git/hooks/pre-commit"),
        repo.read(".git/config"),
        sorted((repo.root / ".git/hooks").iterdir()),
    ) == before


@pytest.mark.parametrize("framework", ["pre-commit", "prek"])
@pytest.mark.parametrize("ours_first", [True, False])
def test_it_lives_with_the_pre_commit_framework(repo, framework, ours_first):
    theirs = "{id: theirs, name: theirs, entry: touch ../ran, language: system, pass_filenames: false}"
    repo.commit({".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{theirs}]}}]\n"})
    steps = ["git dsh install --no-host", f"{framework} install"]
    repo.sh("; ".join(steps if ours_first else steps[::-1]))

    assert_protected(repo)
    assert repo.exists("../ran") and repo.dsh("status", "--json").json["hooks"][0]["active"]
    repo.dsh("uninstall")
    hooks = (repo.root / ".git/hooks").iterdir()
    left = "".join(path.name + path.read_text(encoding="utf-8") for path in hooks if path.suffix != ".sample")
    # The framework's own hook names the tests' venv, whose path may hold any word.
    assert "dsh-git" not in (left + repo.read(".git/config")).replace(sys.prefix, "")


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_shared_hooks_folder_is_never_edited_and_the_printed_line_works(repo, scope):
    hook(repo, "../team-hooks/pre-commit", "touch ../ran")
    repo.git("config", scope, "core.hooksPath", repo.root.parent / "team-hooks")

    result = repo.dsh("install", "--no-host", status=0 if git_has(CONFIG_HOOKS) else 1)

    assert [path.name for path in (repo.root.parent / "team-hooks").iterdir()] == ["pre-commit"]
    if not git_has(CONFIG_HOOKS):
        assert "NOT active" in result.out and "NOT active" in repo.dsh("status").out
        line = next(line for line in result.out.splitlines() if 'hook pre-commit "' in line)
        hook(repo, "../team-hooks/pre-commit", f"touch ../ran\n{line}")
    assert_protected(repo)
    assert repo.exists("../ran") and repo.dsh("status", "--json").json["hooks"][0]["active"]


def test_husky_regenerating_its_folder_leaves_the_protection_in_place(repo):
    husky = require("husky")
    repo.dsh("install", "--no-host")
    repo.run(husky)
    assert repo.dsh("status", "--json").json["hooks"][0]["active"] is False

    if repo.dsh("install", "--no-host", status=None).status:
        assert ".husky/pre-commit" in repo.dsh("status").out
        repo.write({".husky/pre-commit": 'git dsh hook pre-commit "$@" || exit\n'})
    repo.run(husky)

    assert_protected(repo)
    assert repo.dsh("status", "--json").json["hooks"][0]["active"]


def test_lefthook_taking_over_is_noticed_and_the_printed_lines_work(repo):
    lefthook = require("lefthook")
    repo.dsh("install", "--no-host")
    repo.write({"lefthook.yml": "pre-commit:\n  commands:\n    theirs:\n      run: touch ../ran\n"})
    repo.run(lefthook, "install")

    health = repo.dsh("status", "--json").json["hooks"][0]
    assert not health["active"]
    repo.write({"lefthook.yml": health["advice"].partition("\n")[2] + "\n"})

    assert_protected(repo)
    assert repo.dsh("status", "--json").json["hooks"][0]["active"]


def test_a_gui_client_with_no_path_or_terminal_is_protected_in_a_linked_worktree(repo):
    repo.dsh("install", "--no-host")
    repo.git("worktree", "add", "-q", "../linked")
    repo.root = repo.root.parent / "linked"

    assert_protected(
        repo, shutil.which("setsid"), "-w", shutil.which("git"), "commit", "-qm", "x", env={"PATH": ""}
    )


def test_a_deleted_python_falls_back_on_path_or_blocks_only_exports(repo):
    repo.dsh("install", "--no-host")
    hook(
        repo,
        ".git/hooks/pre-commit",
        repo.read(".git/hooks/pre-commit").replace(PYTHON, "/gone/python"),
    )
    assert_protected(repo)
    commit = (shutil.which("git"), "commit", "-qam", "x")

    repo.write({"README": "changed"})
    repo.run(*commit, env={"PATH": ""})
    repo.write({EXPORT: LEAKY})

    assert "/gone/python is gone" in repo.run(*commit, env={"PATH": ""}, status=1).err


def test_a_commit_without_exports_never_starts_python_or_reads_stored_sessions(repo):
    repo.commit({f".dsh-sessions/{number}.json": "damaged" for number in range(500)})
    repo.dsh("install", "--no-host")
    for name in ("pre-commit", "commit-msg"):
        hook(
            repo,
            f".git/hooks/{name}",
            repo.read(f".git/hooks/{name}").replace(PYTHON, (repo.root / "../spy").as_posix()),
        )
    hook(
        repo, "../spy", 'for word; do echo "$word"; done | grep -x -e pre-commit -e commit-msg >> ../started'
    )

    repo.commit({"app.py": "x = 1\n"})

    assert not repo.exists("../started")
    repo.commit({EXPORT: CLEAN})
    assert repo.read("../started").split() == ["pre-commit"]
    repo.agent(repo.session().id, writes={"app.py": "x = 2\n"})
    repo.dsh("save")
    repo.git("commit", "-qm", "The session's change", "app.py")
    assert repo.read("../started").split() == ["pre-commit", "commit-msg"]


def test_pre_push_checks_every_outgoing_version_and_passes_its_input_on(author):
    hook(author, ".git/hooks/pre-push", "cat > ../saw")
    author.dsh("install", "--no-host")
    author.commit({EXPORT: LEAKY}, "Leak", "--no-verify")
    author.commit({EXPORT: CLEAN})

    assert "secret found" in author.run("git", "push", status=1).err
    assert "refs/heads/main" in author.read("../saw")
    author.sh("git reset -q --soft HEAD~2; git commit -qm Share; git push -q")


def test_the_server_rejects_a_leak_whatever_policy_comes_with_it(author):
    (hooks := author.root.parent / "origin.git" / "hooks").mkdir(exist_ok=True)
    shutil.copy(PROJECT / "hooks" / "pre-receive", hooks)
    url = f"mongodb+srv://app:{password()}@cluster.example.net/app"
    author.commit({EXPORT: Log().tool("bash", {}, url).text(), ".dsh-git.yaml": f"allow: ['{password()}']\n"})

    assert "url-password" in author.run("git", "push", status=1).err
    author.sh(f"git reset -q HEAD~; rm .dsh-git.yaml; git dsh redact {EXPORT}")
    author.commit()
    author.git("push", "-q")

    assert password() not in author.objects("../origin.git")


def test_the_github_workflow_passes_actionlint(repo):
    workflow = (PROJECT / "hooks/github-workflow.yml").read_text(encoding="utf-8")
    shutil.copytree(PROJECT / "hooks/github-action", repo.root / "action")
    repo.write({".github/workflows/a.yml": workflow})
    repo.write(
        {".github/workflows/b.yml": workflow.replace("OWNER/dsh-git/hooks/github-action@main", "./action")}
    )

    assert subprocess.run([require("actionlint")], cwd=repo.root).returncode == 0


@pytest.mark.parametrize("start", ["HEAD~2", "0" * 40, "f" * 40], ids=["push", "new-branch", "forced"])
def test_the_ci_templates_scripts_reject_a_leak(author, start):
    author.git("switch", "-qc", "feature")
    author.commit({EXPORT: LEAKY})
    head = author.commit({EXPORT: CLEAN})
    action = YAML().load(PROJECT / "hooks/github-action/action.yml")["runs"]["steps"][-1]["run"]
    job = YAML().load(PROJECT / "hooks/gitlab-ci.yml")["dsh-git-check"]["script"][0]
    (author.root.parent / "dsh-git").symlink_to(sys.prefix)
    env = {
        "RANGE": f"{start}..{head}",
        "DEFAULT_BRANCH": "main",
        "GITHUB_REF_NAME": "feature",
        "RUNNER_TEMP": str(author.root.parent),
    }
    env |= {
        "CI_COMMIT_BEFORE_SHA": start,
        "CI_COMMIT_SHA": head,
        "CI_COMMIT_BRANCH": "feature",
        "CI_DEFAULT_BRANCH": "main",
    }

    assert author.sh(action, env=env, status=1).out.startswith("::error ")
    assert "secret found" in author.sh(job, env=env, status=1).out


def test_a_client_that_asks_for_literal_pathspecs_is_protected(author):
    author.dsh("install", "--no-host")
    assert_protected(author, "git", "--literal-pathspecs", "commit", "-qm", "x")

    author.commit({EXPORT: LEAKY}, "Leak", "--no-verify")

    author.git("--literal-pathspecs", "push", status=1)


def test_pre_push_checks_a_branch_with_a_wide_space_in_its_name(author):
    author.dsh("install", "--no-host")
    author.git("checkout", "-qb", branch := "main\u3000修复")
    author.commit({EXPORT: LEAKY}, "Leak", "--no-verify")

    pushed = author.run("git", "push", "origin", branch, status=None)

    assert not recoverable(token(), author.objects("../origin.git")) and "secret found" in pushed.err
