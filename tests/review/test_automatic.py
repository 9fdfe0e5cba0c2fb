"""`install --auto`, and what happens without it."""

import json

import pytest


@pytest.fixture
def log(author):
    log = author.session()
    author.agent(log.id, writes={"README": "changed by the agent\n"})
    return log


def committed_exports(clone):
    return clone.git("ls-tree", "--name-only", "HEAD", ".dsh-sessions/").split()


@pytest.mark.parametrize(
    "commit", ["git add README; git commit -m M", "git commit -am M", "git commit -m M README"]
)
def test_a_commit_includes_its_session_and_a_push_takes_the_ref(author, log, commit):
    author.dsh("install", "--no-host", "--auto")

    assert "saved" in author.sh(commit).err

    assert len(committed_exports(author)) == 1 and author.git("status", "--short") == ""
    assert log.id in author.git("log", "-1")
    author.git("push", "--dry-run")
    assert log.id not in author.git("ls-remote", "origin")
    author.git("push")
    assert log.id in author.git("ls-remote", "origin")


def test_an_agents_own_commit_includes_its_session_and_a_persons_does_not(author):
    log = author.session()
    author.dsh("install", "--no-host", "--auto")
    author.commit({"mine": "by a person\n"})
    assert author.exports() == []

    author.agent(log.id, "echo 'by the agent' > new; git add new; git commit -qm Agent")

    assert len(committed_exports(author)) == 1


def test_a_save_that_fails_is_reported_and_the_commit_is_made(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.write({".dsh-sessions": "a file in the folder's place"})

    assert "could not save" in author.sh("git commit -am Kept").err

    assert author.git("log", "-1", "--format=%s") == "Kept"


def test_without_auto_nothing_is_saved_or_sent_and_a_push_gives_one_hint(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.dsh("install", "--no-host", "--no-auto")
    author.git("commit", "-qam", "Work")
    assert author.exports() == []
    author.dsh("save")
    author.commit()

    assert author.sh("git push").err.count("git dsh push") == 1

    assert log.id not in author.git("ls-remote", "origin")


def test_a_mark_that_an_agent_could_write_does_not_turn_it_on(author, log):
    author.write({".git/dsh/auto": ""})

    author.git("commit", "-qam", "Work")

    assert author.exports() == []


def test_an_export_that_git_ignores_stays_out_of_the_commit(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.write({".git/info/exclude": ".dsh-sessions/\n"})

    assert "stays out" in author.sh("git commit -am Work; git push").err

    assert committed_exports(author) == [] and log.id not in author.git("ls-remote", "origin")


def test_a_clear_export_leaves_the_branch_with_the_commit_that_seals_it(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.sh("git commit -qam Work; git dsh key; sed -i /^seal/d .dsh-git.yaml")
    author.sh("echo 'seal: true' >> .dsh-git.yaml")
    author.agent(log.id, writes={"README": "changed again\n"})

    author.git("commit", "-qm", "More", "README")

    (export,) = committed_exports(author)
    assert "login" not in export + author.git("cat-file", "blob", f"HEAD:{export}")


def test_a_common_line_does_not_publish_an_abandoned_session(author, log):
    author.commit({"a.py": "def f():\n    pass\n"}, "Start", "--no-verify")
    author.dsh("install", "--no-host", "--auto")
    author.agent(log.id, writes={"a.py": "import os\ndef f():\n    os.abandoned()\n    return None\n"})
    author.git("checkout", "a.py")

    author.commit({"a.py": "def f():\n    pass\ndef mine(x):\n    print(x)\n    return None\n"})

    assert author.exports() == [] and log.id[-8:] not in author.dsh("blame", "a.py:5", status=None).out


def test_an_abandoned_commit_leaves_no_export_for_the_next(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.sh("git add README; GIT_EDITOR=false git commit", status=1)

    author.sh("git restore --staged README; echo mine > mine; git add mine; git commit -m Mine")

    assert committed_exports(author) == []


def test_finishing_a_merge_saves_no_later_turn(author, log):
    author.dsh("install", "--no-host", "--auto")
    author.sh("git switch -qc feat; git commit -qam Work; git switch -q main; git commit --allow-empty -m M")
    log.user("A private question").store(author.home)

    author.sh("git merge --no-commit feat; git commit -m Merge")

    assert "private question" not in author.exports()[0].read_text()


def cut_by_hand(clone):
    del (export := clone.export())["events"][4:]
    clone.exports()[0].write_text(json.dumps(export | {"eventCount": 4}))


@pytest.mark.parametrize(
    "remove",
    [
        cut_by_hand,
        lambda clone: (cut_by_hand(clone), clone.dsh("save")),
    ],
)
def test_a_turn_that_does_not_leave_takes_its_patch_along(author, log, remove):
    author.dsh("install", "--no-host", "--auto")
    author.git("commit", "-qam", "First")
    log.user("Name the customer").assistant(["Named", "."]).store(author.home)
    author.agent(log.id, writes={"README": "for Globex\n"})
    author.git("commit", "-qam", "Second")

    remove(author)
    author.dsh("push")

    assert "Globex" not in (sent := author.objects("../origin.git")) and "changed by the agent" in sent


@pytest.mark.parametrize(
    "removal",
    [
        "git rm -qr .dsh-sessions; git commit -q --amend --no-edit",
        "git rm -qr --cached .dsh-sessions; git commit -qm Remove",
        "git rm -qr .dsh-sessions; git commit -qm Remove --no-verify",
        "rm -r .dsh-sessions",
    ],
)
def test_an_export_that_its_author_removed_stays_out_until_it_is_saved_by_hand(author, log, removal):
    author.dsh("install", "--no-host", "--auto")
    author.sh(f"git commit -qam First; {removal}")
    author.agent(log.id, writes={"README": "changed again\n"})

    assert "you removed its export" in author.sh("git commit -am Second; git push").err

    assert committed_exports(author) == [] and log.id not in author.git("ls-remote", "origin")
    author.dsh("save")
    author.agent(log.id, writes={"README": "and again\n"})
    author.git("commit", "-qam", "Third")
    assert len(committed_exports(author)) == 1


@pytest.mark.parametrize("store", ["files", "ref"])
def test_a_call_that_edits_commits_and_pushes_shares_its_session_and_later_its_diff(author, store):
    author.commit({".dsh-git.yaml": f"store: {store}\n", "make.sh": "echo 'by the agent' > README\n"})
    log = author.session()
    author.dsh("install", "--no-host", "--auto")

    author.agent(log.id, "sh make.sh; git commit -qam Agent; git push -q")

    assert log.id in author.git("log", "-1") and log.id in author.git("ls-remote", "origin")
    author.sh("git commit -q --allow-empty -m Later; git push -q")
    (teammate := author.clone_as("teammate")).dsh("fetch")
    assert "+by the agent" in teammate.dsh("diff", log.id).out


def test_a_push_that_git_will_reject_sends_no_session(author, log):
    teammate = author.clone_as("teammate")
    teammate.commit({"theirs": "x"})
    teammate.git("push", "-q")
    author.dsh("install", "--no-host", "--auto")
    author.git("commit", "-qam", "Work")

    author.sh("git push", status=1)

    assert log.id not in author.git("ls-remote", "origin")
    author.sh("git pull -q --rebase; git push")
    assert log.id in author.git("ls-remote", "origin")
