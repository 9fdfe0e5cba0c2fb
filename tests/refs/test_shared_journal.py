import json

import pytest

from tests.support.logs import Log

FILE = "one\n\n\ntwo\n\n\n\n\nthree\n"


def hand_over(author, script):
    log = author.session()
    author.agent(log.id, script)
    author.dsh("save")
    author.dsh("push")
    return log.id


def test_a_teammate_rolls_back_a_pulled_change_and_keeps_their_own_edit(author):
    author.commit({"app.py": FILE, "old.py": "old\n"})
    session = hand_over(
        author,
        "sed -i s/one/ONE/ app.py; git rm -q old.py; mkdir lib; "
        "echo new > lib/new.py; git add lib; touch private",
    )
    author.sh("git commit -qam Work; git push -q")
    teammate = author.clone_as("teammate", "--depth=1")
    teammate.dsh("fetch")
    teammate.write({"app.py": teammate.read("app.py").replace("two", "mine")})
    before = teammate.tree()

    assert (
        "lib/new.py" in teammate.dsh("changes", session).out and "+ONE" in teammate.dsh("diff", session).out
    )
    assert "changed since" in teammate.dsh("resources", session).out
    assert "not shared" in teammate.dsh("rollback", session, "--yes").out

    assert (teammate.read("app.py"), teammate.read("old.py"), teammate.exists("lib")) == (
        FILE.replace("two", "mine"),
        "old\n",
        False,
    )
    teammate.dsh("rollback", "--undo", "--yes")
    assert teammate.tree() == before


@pytest.mark.parametrize("authors_own_edit", [False, True])
def test_a_teammate_applies_uncommitted_work(author, authors_own_edit):
    author.commit({"app.py": FILE, "a.py": "moving\n"})
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    if authors_own_edit:
        author.write({"app.py": FILE + "never shared\n"})
    session = hand_over(author, "sed -i s/one/ONE/ app.py; chmod +x app.py; git mv a.py b.py")
    teammate.dsh("fetch")
    teammate.write({"app.py": FILE.replace("three", "mine")})
    before = teammate.tree()

    teammate.dsh("apply", session, "--yes")

    assert teammate.tree()["app.py"] == (
        "0o100755",
        FILE.replace("one", "ONE").replace("three", "mine").encode(),
    )
    assert (teammate.read("b.py"), teammate.exists("a.py")) == ("moving\n", False)
    assert "nothing to change" in teammate.dsh("apply", session, "--yes").out
    teammate.dsh("rollback", "--undo", "--yes")
    assert teammate.tree() == before


def test_a_shared_change_of_mode_is_told_from_the_file_as_it_was(author):
    author.commit({"a": "1\n", "b": "1\n"})
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    session = hand_over(author, "chmod +x a b; echo 2 > b")
    teammate.dsh("fetch")

    rows = teammate.dsh("resources", session, "--json").json["resources"]

    assert [row["present"] for row in rows] == ["as before the session"] * 2


def test_applying_half_a_move_never_loses_the_file(author):
    author.commit({"a.py": "only copy\n"})
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    session = hand_over(author, "mv a.py untracked.py")
    teammate.dsh("fetch")

    teammate.dsh("apply", session, "--yes", status=1)

    assert teammate.read("a.py") == "only copy\n"


def forge(repo, *rows):
    plain = {
        "turn": 1,
        "tool": "x",
        "time": 1,
        "certain": True,
        "type": "file",
        "action": "created",
        "owner": "x",
        "details": {},
    }
    created = {
        "before": "absent",
        "after": "file",
        "patch": "@@ -0,0 +1 @@\n+planted\n",
        "blobs": ["", "1" * 40],
    }
    journal = {"version": 1, "session": "evil", "changes": [plain | created | row for row in rows]}
    texts = {"a.json": Log(id="evil").user("Hi").text(), "journal.json": json.dumps(journal)}
    entries = "".join(
        f"100644 blob {repo.git('hash-object', '-w', '--stdin', stdin=text.encode())}\t{name}\n"
        for name, text in texts.items()
    )
    repo.git(
        "update-ref",
        "refs/dsh/sessions/evil",
        repo.git("commit-tree", "-m", "x", repo.git("mktree", stdin=entries.encode())),
    )


@pytest.mark.parametrize(
    "name",
    [
        "../planted",
        "a/../../planted",
        "/tmp/planted",
        ".git/planted",
        ".GIT/planted",
        "a/.git./planted",
        "GIT~1/planted",
        ".g\u200cit/planted",
        ".git::$INDEX_ALLOCATION/planted",
        ".git\\planted",
        "a\0",
        "",
    ],
)
def test_a_path_that_leaves_the_worktree_or_enters_git_is_refused(repo, name):
    forge(repo, {"name": "harmless"}, {"name": name})

    assert "names a path that" in repo.dsh("apply", "evil", "--yes", "--force", status=1).err
    assert not repo.exists("harmless")
    repo.dsh("check", "--refs", status=1)


def test_a_path_through_a_symlink_is_refused_even_one_that_the_journal_makes(repo):
    repo.sh("ln -s .git existing")
    link = {"name": "made", "after": "link", "patch": "@@ -0,0 +1 @@\n+.git\n\\ No newline at end of file\n"}
    forge(repo, link, {"name": "made/planted"}, {"name": "existing/planted"}, {"name": "harmless"})

    report = repo.dsh("apply", "evil", "--yes", "--force", "--json", status=1).json

    assert (
        len(report["conflicts"]) == 2
        and not repo.exists(".git/planted")
        and repo.read("harmless") == "planted\n"
    )


@pytest.mark.parametrize("committed", ["one\r\ntwo\nthree\r\n", "one\ntwo\nthree\n"])
def test_a_patch_with_mixed_line_ends_fits_a_checkout_that_has_only_crlf(author, committed):
    author.commit({"app.py": committed})
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    author.write({"app.py": "one\r\ntwo\nthree\r\n"})
    session = hand_over(author, "sed -i s/one/ONE/ app.py")
    teammate.dsh("fetch")
    teammate.write({"app.py": "one\r\ntwo\r\nthree\r\n"})

    teammate.dsh("apply", session, "--yes")

    assert teammate.read("app.py") == "ONE\r\ntwo\r\nthree\r\n"
