"""The docs say what the product does."""

import re
import shlex
import shutil
from dataclasses import fields

import pytest

from dsh_git import config
from dsh_git.cli.main import cli
from tests.conftest import PROJECT
from tests.support import manual, reference
from tests.support.programs import require
from tests.support.secrets import recoverable, token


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
    require("bash")

    def complete(*words):
        script = (
            f'eval "$(git dsh completion bash)"; COMP_WORDS=({" ".join(words)}); COMP_CWORD={len(words) - 1}'
        )
        return repo.run("bash", "-c", f'{script}; _git_dsh; echo "${{COMPREPLY[@]}}"').out.split()

    assert complete("git", "dsh", "rol") == ["rollback"]
    assert complete("git", "dsh", "rollback", "--und") == ["--undo"]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.main_job] if page.name == "README.md" else [])
        for page in manual.PAGES
    ],
)
def test_a_pages_commands_print_what_it_shows(page, tmp_path, model):
    today = manual.played(page, tmp_path, model)

    shown = page.read_text(encoding="utf-8")
    advice = f"run `python -m tests.support.manual {page.relative_to(PROJECT)}`"
    assert manual.without_what_varies(today) == manual.without_what_varies(shown), advice
    assert not recoverable(token(), today)
    if page.name == "README.md":
        assert "TimeoutError" not in (tmp_path / "app/client.py").read_text(encoding="utf-8")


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


def test_the_chinese_readme_has_the_same_commands_links_and_figures():
    def facts(name):
        text = (PROJECT / name).read_text(encoding="utf-8").replace(".zh.md", ".md")
        prose = re.sub(r"(?s)```console.*?```", "", text)
        commands = re.findall(r"(?s)```(?:sh|powershell)\n(.*?)```", prose)
        links = re.findall(r"\]\((?!http)([^)]+)", prose)
        return commands, links, sorted(re.findall(r"\d+(?:[.,]\d+)*", prose))

    assert facts("README.zh.md") == facts("README.md")


def test_the_architecture_names_files_and_classes_that_exist_once():
    text = (PROJECT / "docs/architecture.md").read_text(encoding="utf-8")
    sources = [*PROJECT.glob("dsh_git/**/*.py")]
    paths = [path.as_posix() for path in (*sources, *PROJECT.glob("tests/**/*.py"))]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    glossary = text[: text.index("## Packages")]

    for name in re.findall(r"`([\w/]+\.py)`", text):
        assert any(path.endswith(f"/{name}") for path in paths), name
    for name in re.findall(r"`([A-Z]\w+)`", glossary):
        assert len(re.findall(rf"(?m)^(?:class {name}\b|{name}(?:: TypeAlias)? = )", code)) == 1, name


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            assert not anchor or anchor in anchors_of(target), (page, file, anchor)
