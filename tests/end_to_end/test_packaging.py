"""Installing the way users do: from a wheel, from a Git URL, and as a pre-commit plugin."""

import shutil
import subprocess
import sys

import pytest

from tests.conftest import PROJECT
from tests.support.logs import Log
from tests.support.secrets import recoverable, token


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The project as it is now, in a repository of its own."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("dsh_git", "docs"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, folder)
    script = (
        "git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x; git tag v1"
    )
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(source, repo, installer_environment, origin):
    repo.run(sys.executable, "-m", "venv", "--without-pip", "../venv")
    pip, bin_dir = (sys.executable, "-m", "pip", "-q"), repo.root.parent / "venv" / "bin"
    target = f"git+file://{source}"
    if origin == "wheel":
        repo.run(*pip, "wheel", "--no-deps", "-w", "../wheels", target, env=installer_environment)
        (target,) = repo.root.parent.glob("wheels/*.whl")
    repo.run(
        *pip, "--python", bin_dir / "python", "install", "--no-compile", target, env=installer_environment
    )
    env = {"PATH": f"{bin_dir}:/usr/bin:/bin"}

    story = repo.run("git", "dsh", "demo", env=env).out

    assert all(
        words in story
        for words in ("dsh-git: shared ", "secret found", 'Loaded 4f2a9c1e "Retry', "merge    client.py")
    )
    session = repo.session().id
    assert "<html" in repo.run("git", "dsh", "show", session, "--html", env=env).out
    assert (bin_dir.parent / "share/man/man1/git-dsh.1").exists()
    repo.run("git", "dsh", "install", env=env)


@pytest.mark.parametrize("framework", ["pre-commit", "prek"])
def test_the_plugin_rewrites_the_file_and_fails_and_never_touches_the_index(
    source, repo, installer_environment, framework
):
    hooks = "[{id: dsh-redact}, {id: dsh-check}]"
    repo.commit(
        {".pre-commit-config.yaml": f"repos: [{{repo: 'file://{source}', rev: v1, hooks: {hooks}}}]\n"}
    )
    caches = {name: str(repo.user_home / name) for name in ("PRE_COMMIT_HOME", "PREK_HOME")}
    repo.run(
        framework,
        "install",
        "--install-hooks",
        env={**installer_environment, "PATH": repo.env["PATH"], **caches},
    )
    repo.write({".dsh-sessions/a.json": Log().user(f"use {token()}").text()})
    repo.git("add", "-A")
    repo.write({"README": "unstaged\n"})
    index = repo.git("ls-files", "-s")

    repo.git("commit", "-m", "Share", env=caches, status=1)
    assert repo.git("ls-files", "-s") == index
    repo.sh("git add .dsh-sessions; git commit -m Share", env=caches)

    assert not recoverable(token(), repo.git("show", "HEAD")) and repo.read("README") == "unstaged\n"
