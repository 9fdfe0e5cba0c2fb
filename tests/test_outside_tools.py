"""What Git, libgit2, forges and other systems really do."""

import hashlib
import os
import re
import stat
import subprocess
import sys
import time
import tomllib
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest
from packaging.requirements import Requirement
from ruamel.yaml import YAML

from dsh_git import git, platforms
from dsh_git.gate import sizes
from dsh_git.shell import Script
from dsh_git.system import birth, packages, processes
from dsh_git.track import claims
from tests.conftest import PROJECT
from tests.support.logs import Log, stored_logs
from tests.support.programs import require
from tests.support.secrets import characters, token
from tests.support.systems import IS_ROOT
from tests.support.versions import CONFIG_HOOKS, git_has

LEAKY = {".dsh-sessions/a.json": Log().user(f"use {token()}").text()}
CLEAN = {".dsh-sessions/a.json": Log().user("hello").text()}


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a repository to another user")
def test_a_repository_that_safe_directory_admits_by_the_environment_can_be_saved_in(repo):
    log = repo.session()
    repo.sh("chown -R 12345 .")
    repo.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GIT_CONFIG_VALUE_0": str(repo.root),
    }

    repo.dsh("save")

    assert log.id in repo.git("for-each-ref")


@pytest.mark.new_git
def test_pre_receive_works_where_bare_repositories_must_be_named(author):
    author.write({"../origin.git/hooks/pre-receive": (PROJECT / "hooks/pre-receive").read_bytes()})
    author.sh("chmod +x ../origin.git/hooks/pre-receive")
    author.git("config", "--global", "safe.bareRepository", "explicit")
    author.commit(CLEAN)
    author.git("push")

    author.commit(LEAKY)

    assert "secret found" in author.sh("git push", status=1).err


@pytest.mark.new_git
@pytest.mark.parametrize("place", ["app", "."])
def test_the_hooks_work_under_git_dir_and_work_tree(author, place):
    author.dsh("install", "--no-host")
    author.sh("mv .git ../apart.git")
    root = author.root.as_posix()
    git = f"cd ../{place}; git --git-dir={root}/../apart.git --work-tree={root}"
    author.write(CLEAN)
    author.sh(f"{git} add -A")
    author.sh(f"{git} commit -qm Clean")
    author.sh(f"{git} push")

    author.write(LEAKY)
    author.sh(f"{git} commit -qam Leak --no-verify")

    assert "secret found" in author.sh(f"{git} push", status=1).err


@pytest.mark.new_git
@pytest.mark.skipif(not git_has(CONFIG_HOOKS), reason="needs config hooks")
def test_a_config_hook_that_is_turned_off_is_not_called_active(repo):
    repo.git("config", "core.hooksPath", "../team-hooks")
    repo.dsh("install", "--no-host")

    repo.git("config", "hook.dsh-git-pre-commit.enabled", "false")

    assert "hook.dsh-git-pre-commit.enabled turns it off" in repo.dsh("status", status=None).text


@pytest.mark.parametrize("source", ["schedule", "web", "push"])
def test_the_ci_templates_pass_a_sealed_repository_with_no_earlier_commit(author, source):
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.session()
    author.sh("git dsh key; git dsh save")
    head = author.commit()
    action = YAML().load(PROJECT / "hooks/github-action/action.yml")["runs"]["steps"][-1]["run"]
    job = YAML().load(PROJECT / "hooks/gitlab-ci.yml")["dsh-git-check"]["script"][0]
    (author.root.parent / "dsh-git").mkdir()
    (author.root.parent / "dsh-git/Scripts").symlink_to(f"{sys.prefix}/bin")  # As on Windows.
    env = dict.fromkeys(
        ("DEFAULT_BRANCH", "GITHUB_REF_NAME", "CI_COMMIT_BRANCH", "CI_DEFAULT_BRANCH"), "main"
    )
    env |= {"RANGE": f"{'0' * 40 * (source == 'push')}..{head}", "RUNNER_TEMP": str(author.root.parent)}
    env |= {"CI_PIPELINE_SOURCE": source, "CI_COMMIT_BEFORE_SHA": "0" * 40, "CI_COMMIT_SHA": head}

    assert all(": clean" in author.sh(script, env=env).out for script in (action, job))


# In these, @ stands for a private file's name or for a password.
POWERSHELL_PRINTERS = r"""
${env:API_TOKEN}
[Environment]::GetEnvironmentVariable('API_TOKEN')
Write-Host ([System.Environment]::GetEnvironmentVariable("API_TOKEN", "User"))
(Get-Item Env:API_TOKEN).Value
Get-ChildItem env:\API_TOKEN | Select-Object -ExpandProperty Value
cmd /c echo %API_TOKEN%
Get-Secret -Name prod -AsPlainText
get-azkeyvaultsecret -VaultName v -Name db -AsPlainText
(Get-AzAccessToken).Token
(Get-SECSecretValue -SecretId prod).SecretString
$x = Get-Content private\@; $x
$x = Get-Content -Raw private/@; Write-Output $x
[IO.File]::ReadAllText('private\@')
[System.IO.File]::ReadAllLines("private/@")
Get-Content -Path:private\@
""".strip().splitlines()
POWERSHELL_SETTERS = r"""
Set-Item Env:API_TOKEN '@'
Set-Item -Path Env:DB_PASSWORD -Value '@'
net use Z: \\files\share /user:bob @
net user bob @ /add
""".strip().splitlines()


def test_an_export_too_large_for_the_forge_is_stopped_before_the_commit_with_a_way_that_works(author):
    author.dsh("install", "--no-host")
    author.git("config", "dsh.maxFileSize", "100k")
    log = Log(author.root)
    for _ in range(6):
        log.user("Go on").assistant(["words " * 2500]).add("turn/end", {"turn": log.turn})
    log.store(author.home)

    way = re.search("`(git dsh rewind.*)`", author.dsh("save").err)[1]

    assert "would refuse" in author.sh("git add -A; git commit -m Large", status=1).err
    author.sh(f"git rm -qrf .dsh-sessions; {way} --yes")
    (shorter,) = stored_logs(author.home).keys() - {log.id}
    assert "refuses" not in author.dsh("save", shorter).err
    author.commit()


@pytest.mark.parametrize(
    ("url", "is_refused"), [("git@github.com:a/b.git", True), ("git@gitlab.company.example:a/b.git", False)]
)
def test_only_a_forge_that_has_the_limit_stops_a_commit_by_default(repo, url, is_refused):
    repo.git("remote", "add", "origin", url)
    found = git.require(repo.root)

    assert sizes.exceeded_limit(found, 100 * 2**20 + 1) and not sizes.exceeded_limit(found, 100 * 2**20)
    assert sizes.would_be_refused(found, 100 * 2**20 + 1) == is_refused


def test_sarif_rules_have_what_github_requires(repo):
    repo.write(LEAKY)

    rules = repo.dsh("check", "--format", "sarif", status=1).json["runs"][0]["tool"]["driver"]["rules"]

    assert rules and all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in rules)


@pytest.mark.parametrize(
    ("name", "version", "machine", "on_macos"),
    [
        ("cryptography", "49.0.0", "x86_64", False),
        ("cryptography", "49.0.0", "arm64", True),
        ("google-re2", "1.1.20261208", "arm64", False),
    ],
)
def test_macos_is_kept_to_releases_that_have_a_wheel(name, version, machine, on_macos):
    listed = map(
        Requirement,
        tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"],
    )
    system = {"sys_platform": "darwin", "platform_machine": machine}
    applying = [one for one in listed if one.name == name and (not one.marker or one.marker.evaluate(system))]

    assert all(version in one.specifier for one in applying) == on_macos


def test_without_git_the_message_says_so(repo):
    repo.write(CLEAN)

    assert "git was not found on PATH" in repo.dsh("check", *CLEAN, env={"PATH": "/nowhere"}, status=3).err


@pytest.mark.parametrize("style", ["--html", "--markdown"])
def test_redirected_output_is_utf8_in_any_code_page(repo, style):
    log = repo.session("修复登录")

    assert "修复登录" in repo.run("git-dsh", "show", log.id, style, env={"PYTHONIOENCODING": "cp1252"}).out


def test_our_own_workflow_passes_actionlint():
    assert subprocess.run([require("actionlint"), PROJECT / ".github/workflows/tests.yml"]).returncode == 0


def test_no_other_module_asks_which_system_it_is_on():
    sources = (PROJECT / "dsh_git").rglob("*.py")

    assert [
        path.name
        for path in sources
        if re.search(r"sys\.platform|os\.name", path.read_text(encoding="utf-8"))
    ] == ["platforms.py"]


@pytest.mark.parametrize("path", ["a\\..\\..\\b", "C:b", "a:stream", "NUL", "src/con.txt", "a./b", "a "])
def test_a_path_that_windows_would_read_as_another_is_refused_there_alone(path):
    assert platforms.leads_elsewhere(path, "win32") and not platforms.leads_elsewhere(path, "linux")
    assert not platforms.leads_elsewhere("src/console.txt", "win32")


def test_the_semaphore_is_named_as_the_host_names_it():
    digest = hashlib.sha256(b"c:\\users\\ann\\session.lock").hexdigest()

    assert platforms.semaphore_name("C:/Users/Ann/./session.lock") == f"Local\\dsh-session-lock-{digest}"


def test_a_file_is_revealed_and_never_run(monkeypatch):
    monkeypatch.delenv("SYSTEMROOT", raising=False)
    path = PureWindowsPath("C:/app/run.bat")

    assert platforms.reveal_command(path, is_directory=False, system="win32") == [
        "explorer.exe",
        "/select,C:\\app\\run.bat",
    ]


def test_windows_read_only_packs_can_be_removed(tmp_path, monkeypatch):
    def unlink(path, unlink=os.unlink):
        if not os.stat(path).st_mode & 0o200:
            raise PermissionError
        unlink(path)

    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/a.pack").touch(0o444)
    monkeypatch.setattr(platforms, "SYSTEM", "win32")
    monkeypatch.setattr(os, "unlink", unlink)

    platforms.remove_tree(tmp_path / "pack")

    assert [*tmp_path.iterdir()] == []


def test_a_job_that_hides_its_environment_is_found_by_its_command(tmp_path, monkeypatch):
    def hidden(process):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "environ", hidden)
    jobs = [subprocess.Popen(["sleep", seconds], cwd=tmp_path) for seconds in ("61", "62")]
    try:
        while not psutil.Process(jobs[0].pid).cmdline():  # It is empty for a moment after the start.
            time.sleep(0.01)
        found = processes.belonging_to(["s"], [job.pid for job in jobs], tmp_path, command="nohup sleep 61 &")
    finally:
        for job in jobs:
            job.kill()
            job.wait()

    assert [process.pid for process in found] == [jobs[0].pid]


@pytest.mark.parametrize(
    ("command", "path", "effect"),
    [
        (r"Remove-Item -Recurse -Force .\build, dist", "dist", "deleted"),
        (r"cd src; del 'old file.txt'", "src/old file.txt", "deleted"),
        (r'Set-Content -Path src\a.txt -Value "it`"s; $x"', "src/a.txt", "created"),
        ("'hi' | Out-File -Append -Encoding utf8 log.txt", "log.txt", "modified"),
        (r"Rename-Item src\a.py b.py", "src/b.py", "created"),
        ("Copy-Item a -Dest b", "b", "created"),
        ("New-Item -ItemType Directory -Force out", "out", "created"),
        ("git.exe status 2>&1 > status.txt", "status.txt", "created"),
    ],
)
def test_a_powershell_command_claims_what_it_writes_and_nothing_else(tmp_path, command, path, effect):
    claimed = claims.read(Script(command, is_powershell=True), tmp_path, tmp_path).claims

    assert any(claims.covers(claim, path, effect) for claim in claimed.writes)
    assert not any(claims.covers(claim, "mine.txt", effect) for claim in claimed.writes)


@pytest.mark.parametrize(
    "command", ["foreach ($f in ls) { rm $f }", "Remove-Item * -Exclude mine.txt", "rm (gc list)"]
)
def test_powershell_that_only_running_would_explain_claims_nothing(tmp_path, command):
    claimed = claims.read(Script(command, is_powershell=True), tmp_path, tmp_path).claims

    assert claimed.writes == [] and claimed.reach == "anything"


def test_powershells_secrets_and_private_files_stay_behind(repo):
    repo.commit({".gitignore": "private/\n"})
    repo.write({"private/names.txt": "Globex Corporation"})
    log = repo.session().tool("pwsh", {"command": "$env:DEPLOY_TOKEN"}, secret := characters(24))
    log.tool("pwsh", {"command": "(gcloud auth print-access-token)"}, other := characters(30, seed=5))
    log.tool("pwsh", {"command": r"Get-Content private\names.txt"}, "Globex Corporation")
    log.tool("pwsh", {"command": r"Set-Content private\more.txt 'Initech Limited'"}, "").store(repo.home)

    repo.dsh("save")

    assert not re.search(f"{secret}|{other}|Globex|Initech", repo.exports()[0].read_text(encoding="utf-8"))


def test_powershells_own_ways_to_print_a_secret_or_a_file_are_known(repo):
    repo.commit({".gitignore": "private/\n"})
    log, hidden = repo.session(), {}
    for number, command in enumerate(POWERSHELL_PRINTERS):
        hidden[command] = f"Merger number {number}" if "@" in command else characters(24, seed=number)
        repo.write({f"private/{number}.txt": hidden[command]} if "@" in command else {})
        log.tool("pwsh", {"command": command.replace("@", f"{number}.txt")}, hidden[command] + "\r\n")
    for number, command in enumerate(POWERSHELL_SETTERS):
        hidden[command] = f"Lantern{number}!wharf"
        log.tool("pwsh", {"command": command.replace("@", hidden[command])}, "")
    log.store(repo.home)

    repo.dsh("save")

    assert [
        command for command, text in hidden.items() if text in repo.exports()[0].read_text(encoding="utf-8")
    ] == []


@pytest.mark.parametrize(
    "push",
    [
        "cd ..; git --git-dir=app/.git push",
        "cd .git; git push",
        "git worktree add -q ../a$$; cd .git/worktrees/a$$; git push origin main",
    ],
)
def test_a_push_from_outside_the_worktree_is_checked_like_any_other(author, push):
    author.session()
    author.sh("git dsh install --no-host; git dsh save")
    author.commit()
    author.sh(push)

    author.write(LEAKY)
    author.sh("git add -A; git commit -qnm Leak")

    assert "github-pat" in author.sh(push, status=1).err


def outgrow(author, log):
    author.git("config", "dsh.maxFileSize", "100k")
    log.user("Go on").assistant(["words " * 25_000]).store(author.home)


def test_a_ref_too_large_for_the_forge_is_not_pushed_or_advised(author):
    outgrow(author, Log(author.root))

    assert "hint" not in author.dsh("save").err
    assert "would refuse" in author.dsh("push", status=1).err
    assert "refs/dsh" not in author.sh("git ls-remote").out


def test_a_session_that_outgrows_the_forge_never_stops_a_push(author):
    author.dsh("install", "--auto", "--no-host")
    log = author.session()
    outgrow(author, log)
    author.agent(log.id)
    author.agent(log.id, writes={"README": "a line from the session\n"})

    assert "did not share" in author.sh("git commit -qam One; git push -q").err

    assert "refs/dsh" not in author.git("ls-remote") and not author.git("rev-list", "origin/main..")


def test_a_size_that_git_cannot_read_is_named(author):
    outgrow(author, Log(author.root))
    author.git("config", "dsh.maxFileSize", "200 KiB")

    assert "dsh.maxfilesize" in author.dsh("save", status=3).err.lower()


def test_a_new_package_is_seen_where_ctime_is_the_time_of_creation(tmp_path, monkeypatch):
    def lstat(path):
        return SimpleNamespace(st_ctime_ns=1, st_mtime_ns=os.stat(path).st_mtime_ns)

    monkeypatch.setattr(packages, "os", SimpleNamespace(lstat=lstat, listdir=os.listdir))
    os.utime(tmp_path, (1, 1))
    assert not packages.inventory(tmp_path).packages

    (tmp_path / "left-pad").mkdir()

    assert list(packages.inventory(tmp_path).packages) == ["left-pad"]


def test_an_old_file_that_was_just_written_is_still_old_on_windows(monkeypatch):
    monkeypatch.setattr(platforms, "SYSTEM", "win32")
    monkeypatch.setattr(platforms, "statx", lambda: None)
    as_python_3_11_has_it = SimpleNamespace(st_ctime=100.5, st_mtime=900.5)

    assert birth.predates("prod.log", as_python_3_11_has_it, 500 * 10**9)


def test_a_junction_is_removed_without_what_it_leads_to(tmp_path, monkeypatch):
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources/index.js").touch()
    (tmp_path / "held").mkdir()
    (tmp_path / "held/linked").symlink_to(tmp_path / "sources")

    def as_junction(path, lstat=os.lstat):
        status = lstat(path)
        if not stat.S_ISLNK(status.st_mode):
            return status
        return SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=0xA0000003)

    monkeypatch.setattr(platforms, "SYSTEM", "win32")
    monkeypatch.setattr(os, "lstat", as_junction)

    assert platforms.is_link(tmp_path / "held/linked")
    assert [names for *_, names in platforms.walk(tmp_path / "held")] == [[]]
    platforms.remove_tree(tmp_path / "held")

    assert os.listdir(tmp_path) == ["sources"] and os.listdir(tmp_path / "sources") == ["index.js"]


@pytest.mark.parametrize(
    ("path", "start", "expected"),
    [
        (r"\\host\share\x", r"C:\app", True),
        (r"\\host\share\x", r"\\HOST\share\app", False),
        ("D:/x", "C:/", False),
    ],
)
def test_a_share_of_another_machine_is_told_by_its_spelling(path, start, expected):
    assert platforms.is_on_other_share(path, start, "win32") == expected
