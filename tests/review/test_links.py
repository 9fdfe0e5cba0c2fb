"""Commits and lines lead to their sessions, in any order of steps."""

import random

import pytest

from tests.support.commands import is_blamed, linked

CODE = "".join(f"line_{number} = {number}\n" for number in range(12))


@pytest.fixture
def log(author):
    author.commit({"app.py": CODE})
    author.git("push", "-q")
    author.git("switch", "-qc", "feat")
    log = author.session()
    author.agent(log.id, "sed -i 's/line_1 = 1/agent = True/' app.py")
    return log


@pytest.mark.parametrize("order", ["save commit", "commit save", "commit"])
def test_a_commit_with_a_persons_edit_too_is_linked_whenever_the_session_is_saved(author, log, order):
    author.sh("sed -i 's/line_2 = 2/person = True/' app.py")

    for step in order.split():
        author.dsh("save") if step == "save" else author.git("commit", "-qam", "Both")

    assert linked(author) == {log.id: [author.git("rev-parse", "HEAD")]}
    assert [is_blamed(author, log.id, f"app.py:{line}") for line in (1, 2, 3)] == [False, True, False]


def test_one_save_links_two_commits_and_the_agents_own_but_not_a_persons(author, log):
    author.dsh("save")
    author.git("commit", "-qam", "First")
    author.agent(log.id, "echo 'more = 1' > new.py; git add new.py; git commit -qm Agent")
    author.sh("echo 'mine = 1' >> app.py; git commit -qam Mine")

    assert linked(author) == {log.id: author.git("rev-list", "main..HEAD~").split()}
    assert linked(author, "--", "new.py") == {log.id: [author.git("rev-parse", "HEAD~")]}
    assert linked(author, "--", "README") == {} and linked(author, "--", "*.py") == linked(author)


@pytest.mark.parametrize(
    "rewrite",
    [
        "echo 'mine = 1' >> app.py; git commit -qa --amend -m Reworded",
        "git switch -q main; git commit -q --allow-empty -m Later; git rebase -q main feat",
        "git switch -q main; sed -i 1i# app.py; git commit -qam Later; git cherry-pick feat",
        "echo x > b; git add b; git commit -qm B; git switch -q main; git merge --squash feat"
        "; git commit -m S",
    ],
)
def test_the_link_survives_a_rewrite_and_reaches_a_teammate(author, log, rewrite):
    author.git("commit", "-qam", "Work")
    author.sh(rewrite)
    author.git("push", "-q", "origin", "HEAD:main")
    author.dsh("save")
    author.dsh("push")

    (teammate := author.clone_as("teammate")).dsh("fetch")

    line = teammate.read("app.py").split("\n").index("agent = True") + 1
    assert linked(teammate) == {log.id: [author.git("rev-parse", "HEAD")]}
    assert is_blamed(teammate, log.id, f"app.py:{line}")


@pytest.mark.parametrize("seed", range(3))
def test_only_the_sessions_own_lines_are_blamed_on_it(repo, seed):
    chance, log = random.Random(seed), repo.session()
    repo.commit({"app.py": CODE})
    lines = [(text, False) for text in CODE.splitlines(keepends=True)]
    for number in range(8):
        is_agent = number % 2 == 0
        text = "    return None\n" if number in (2, 5) else f"added_{number} = a_line_that_says(enough)\n"
        lines.insert(chance.randrange(len(lines)), (text, is_agent))
        contents = {"app.py": "".join(text for text, _ in lines)}
        repo.agent(log.id, writes=contents) if is_agent else repo.write(contents)
    repo.commit()

    for number, (text, is_agent) in enumerate(lines, 1):
        if "added" in text or ("return" in text and not is_agent):
            assert is_blamed(repo, log.id, f"app.py:{number}") == is_agent, text


def test_a_new_file_travels_without_a_second_save(author, log):
    author.agent(log.id, writes={"new.py": "created = True\n"})
    author.dsh("save")
    author.dsh("push")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    assert "new.py" in teammate.dsh("apply", log.id, "--yes", status=1).text

    author.commit()
    author.dsh("push")

    teammate.sh("git checkout -q .; git dsh fetch")
    teammate.dsh("apply", log.id, "--yes")
    assert teammate.read("new.py") == "created = True\n"


def test_a_session_is_pushed_from_any_branch(author, log):
    author.dsh("save")
    author.commit()
    author.git("switch", "-q", "main")

    author.dsh("push")

    assert log.id in author.git("ls-remote", "origin")


def test_a_file_whose_name_git_quotes_is_blamed(repo):
    log = repo.session()
    repo.commit({'q"x.py': CODE})
    repo.agent(log.id, """sed -i 1iagent 'q"x.py'""")
    commit = repo.commit()

    assert commit[:7] in repo.dsh("blame", 'q"x.py:1').out
