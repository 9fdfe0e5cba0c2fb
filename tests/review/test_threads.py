"""Handoffs and their returns, and two versions of one export."""

import json

import pytest

from tests.support.commands import loaded, rows
from tests.support.logs import stored_logs


def share(clone):
    clone.dsh("save", "--yes")
    clone.commit()
    clone.sh("git pull -q --rebase; git push -q")


def test_a_handoff_and_its_return_are_one_thread(author):
    log = author.session()
    share(author)
    later = (teammate := author.clone_as("teammate")).continues(log.id, "Go on")
    share(teammate)
    author.git("pull", "-q")

    first, second = rows(author)[log.id], rows(author)[later.id]
    assert (first["saved_by"], first["turns"], first["continued_by"]) == ("author", 1, [later.id])
    assert (second["saved_by"], second["turns"], second["continues"]) == ("teammate", 2, log.id)
    assert author.dsh("show", "login bug", "--json").json["id"] == later.id
    assert loaded(author) == loaded(author.clone_as("third")) == [later.id]
    assert loaded(teammate) == []


def test_a_split_is_named_and_both_ends_are_loaded(author):
    log = author.session()
    share(author)
    clones = [author.clone_as(name) for name in ("left", "right")]
    ends = [clone.continues(log.id, "Go on").id for clone in clones]
    for clone in clones:
        share(clone)
    author.git("pull", "-q")

    assert rows(author)[log.id]["has_split"]
    assert all("split" in author.dsh(*words).out for words in (["list"], ["sessions"], ["show", log.id]))
    assert author.dsh("load", "-n").text.count("its thread has split") == 2
    assert sorted(loaded(author)) == sorted(ends)


@pytest.mark.parametrize("seals", [False, True])
def test_after_a_return_the_title_stands_for_the_newest_session(author, seals):
    log, teammate = author.session(), author.clone_as("teammate")
    if seals:
        author.write({".dsh-git.yaml": "seal: true\n"})
        for clone in (author, teammate):
            clone.sh("git pull -q; git dsh key; git add -A; git commit -qm Key; git push -q")
        author.git("pull", "-q")
    share(author)
    teammate.git("pull", "-q")
    later = teammate.continues("login bug", "Go on")
    share(teammate)
    author.git("pull", "-q")
    assert rows(author)[later.id]["title"] == log.title

    last = author.continues("login bug", "And on")

    assert author.dsh("show", "login bug", "--json").json["stats"]["turns"] == 3
    assert author.dsh("save", "login bug", "--json").json["results"][0]["id"] == last.id
    log.user("Another way").store(author.home)
    assert "2 sessions" in author.dsh("save", "login bug", status=3).err


def test_a_retracted_sessions_file_is_marked_and_is_not_new(author):
    log = author.session()
    share(author)
    author.dsh("push")
    author.dsh("retract", log.id, "-y")
    (teammate := author.clone_as("teammate")).dsh("fetch")

    assert loaded(teammate) == []
    assert all(
        "retracted" in teammate.dsh(*words).text for words in (["list"], ["show", log.id], ["load", log.id])
    )


def test_show_says_that_later_turns_are_not_saved(repo):
    log = repo.session()
    repo.dsh("save")
    log.user("More").store(repo.home)

    shown = repo.dsh("show", log.id, "--brief", "--markdown")

    assert "1 of its 2 turns" in shown.err and "of its 2 turns" not in shown.out


def test_a_name_that_was_removed_from_the_title_leaves_the_files_name(author):
    author.session(title="Invoice for Globex")
    author.dsh("save")
    (path,) = author.exports()
    path.write_text(path.read_text(encoding="utf-8").replace("Globex", "a customer"), encoding="utf-8")

    author.sh("git dsh save; git dsh push")

    assert "globex" not in (author.exports()[0].name + author.objects("../origin.git")).lower()


def test_a_bare_save_takes_ones_own_work_and_not_an_untouched_copy(author):
    author.session()
    share(author)
    own = (teammate := author.clone_as("teammate")).session(title="Mine")
    teammate.dsh("load")
    assert len(stored_logs(teammate.home)) == 2

    assert [saved["id"] for saved in teammate.dsh("save", "--json").json["results"]] == [own.id]
    assert len(teammate.exports()) == 2 and "not continued yet" in teammate.dsh("sessions").out


@pytest.fixture
def two_branches(repo):
    """`feat` has the session's first turn, and `main` has both."""
    repo.dsh("install", "--no-host")
    repo.commit()
    log = repo.session("Ask Globex")
    repo.sh("git switch -qc feat; git dsh save; git add -A; git commit -qm One; git switch -q main")
    log.user("Second prompt").store(repo.home)
    repo.sh("git dsh save; git add -A; git commit -qm Two")
    return repo


@pytest.mark.parametrize("how", ["git merge feat", "git switch feat; git merge main", "git rebase feat"])
def test_a_version_that_extends_another_merges_by_itself(two_branches, how):
    two_branches.sh(how, env={"GIT_EDITOR": "true"})

    assert "Second prompt" in two_branches.exports()[0].read_text(encoding="utf-8")
    two_branches.dsh("check")


@pytest.mark.parametrize("removal", ["s/Globex/X/", "/Globex/d"])
def test_a_merge_never_brings_back_what_one_side_removed(two_branches, removal):
    two_branches.sh(f"git switch -q feat; sed -i '{removal}' .dsh-sessions/*; git commit -qnam Hide")

    assert "CONFLICT" in two_branches.sh("git merge main", status=1).out


def test_a_conflict_in_the_policy_says_how_to_settle_it(author):
    author.sh("git dsh key; git add -A; git commit -qm Key")
    (teammate := author.clone_as("teammate")).sh("git dsh key; git add -A; git commit -qm Key; git push -q")

    author.sh("git pull -q --no-rebase", status=1)

    assert "keep both" in author.dsh("key", status=3).err and teammate.dsh("key")


def test_a_merge_does_not_bring_back_the_end_of_a_subagents_log(repo):
    repo.dsh("install", "--no-host")
    repo.commit()
    log = repo.session()
    log.child().user("Look").user("Ask Globex").store(repo.home)
    repo.sh("git dsh save; git switch -qc whole; git add -A; git commit -qm Whole")
    repo.sh("git switch -qc cut; git reset -q --soft main")
    del (export := repo.export())["children"][0]["events"][-1]
    repo.exports()[0].write_text(json.dumps(export), encoding="utf-8")
    repo.commit(None, "Cut", "--no-verify")

    assert "CONFLICT" in repo.sh("git merge whole", status=1).out


def test_words_that_fit_two_threads_stay_ambiguous_after_one_is_continued(author):
    log = author.session(title="Fix auth bug")
    share(author)
    (teammate := author.clone_as("teammate")).continues(log.id, "Go on")
    share(teammate)
    author.git("pull", "-q")
    author.session(title="Write auth docs")

    assert "2 sessions" in author.dsh("save", "auth", status=3).err
