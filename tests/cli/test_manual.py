"""The docs say what the product does."""

import re
import shlex
import shutil
from dataclasses import fields

import pytest

from dsh_git import config
from dsh_git.cli.main import cli
from tests.conftest import PROJECT
from tests.support import reference
from tests.support.logs import Log
from tests.support.programs import require
from tests.support.secrets import token


@pytest.mark.parametrize("path", reference.GENERATED, ids=lambda path: path.name)
def test_the_reference_is_current(path):
    assert path.read_text(encoding="utf-8") == reference.GENERATED[path](), (
        "run `python -m tests.support.reference`"
    )


def test_every_command_has_examples_that_parse():
    for _, name, _, _, _, examples in reference.commands():
        assert examples
        for example in examples:
            cli.get_command(None, name).make_context(name, shlex.split(example.partition(" >")[0])[3:])


def test_git_dsh_help_finds_the_man_page(repo):
    require("man")
    repo.sh("mkdir -p ../prefix/bin ../prefix/share/man/man1")
    shutil.copy(PROJECT / "docs/git-dsh.1", repo.root.parent / "prefix/share/man/man1")

    assert "git dsh rollback" in repo.git(
        "dsh", "--help", env={"PATH": f"{repo.root.parent}/prefix/bin:{repo.env['PATH']}"}
    )


def test_bash_completes_commands_and_options(repo):
    def complete(*words):
        script = (
            f'eval "$(git dsh completion bash)"; COMP_WORDS=({" ".join(words)}); COMP_CWORD={len(words) - 1}'
        )
        return repo.run("bash", "-c", f'{script}; _git_dsh; echo "${{COMPREPLY[@]}}"').out.split()

    assert complete("git", "dsh", "rol") == ["rollback"]
    assert complete("git", "dsh", "rollback", "--und") == ["--undo"]


def test_the_readmes_transcript_runs(author):
    transcript = re.search(
        r"```console\n(.*?)```", (PROJECT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]
    author.commit({"login.py": "old\n"})
    author.dsh("install", "--auto")
    author.commit()
    log = (
        Log(author.root, id="session-0d5e55a1-7c3b-4e0f-9b1d-5e6a4f2a9c1e")
        .user(f"Use {token()}")
        .assistant(["Done"])
    )
    log.store(author.home)
    author.agent(log.id, writes={"login.py": "new\n"})
    people = {"author": author, "teammate": author.clone_as("teammate")}

    for person, command, expected in re.findall(r"(?m)^(\w+)\$ (.*)\n((?:(?!\w+\$ ).*\n)*)", transcript):
        pattern = ".*".join(map(re.escape, expected.strip().split("...")))
        assert re.fullmatch(pattern, people[person].sh(f"exec 2>&1; {command}").out.strip(), re.DOTALL), (
            command
        )

    assert author.read("login.py") == "old\n"


def test_the_settings_page_shows_every_key_with_its_default():
    example = re.search(
        r"```yaml\n(.*?)```", (PROJECT / "docs/settings.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]

    assert config.parse_policy(example.encode()) == config.Policy()
    keys = [
        key for key in (*fields(config.Policy), *fields(config.TrackingSettings)) if key.name != "requested"
    ]
    assert all(f"\n{one.name}:" in f"\n{example}" for one in keys)


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"(?m)^.*bin/pytest$", (PROJECT / "README.md").read_text(encoding="utf-8"))[0]

    assert command in (PROJECT / ".ci/run").read_text(encoding="utf-8")


def test_links_between_pages_lead_somewhere():
    for page in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")):
        assert all(
            (page.parent / link).exists()
            for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        ), page
