"""A plain `git push` sends no version of an export that shows what has since been hidden or retracted."""

import pytest

from tests.support.logs import Log
from tests.support.secrets import characters

WORDS = "Project Falcon merger"
VALUE = characters(24)


def joined(author, person, *options):
    clone = author.clone_as(person, *options)
    clone.dsh("install", "--no-host")
    return clone


@pytest.mark.parametrize(
    "afterwards",
    [
        "git checkout -q feature",
        "true",
        "git checkout -q feature; git rm -rq .dsh-sessions; git commit -qm Gone",
    ],
    ids=["checked out", "not checked out", "removed by a later commit"],
)
def test_a_continuation_of_a_retracted_session_stays_wherever_its_file_is(author, afterwards):
    original = author.session(WORDS)
    author.dsh("save")
    author.dsh("push")
    second = joined(author, "second")
    second.dsh("fetch")
    second.dsh("save", second.continues(original.id, "More").id)
    second.commit()
    third = joined(author, "third")
    third.git("fetch", "-q", second.root, "main:feature")
    third.sh(afterwards)
    author.dsh("retract", original.id, "--yes")

    stopped = third.run("git", "push", "origin", "feature", status=1)

    assert "retracted" in stopped.err


def test_an_earlier_version_stays_though_no_ref_or_branch_has_the_later_one(author):
    log = author.session(WORDS)
    author.dsh("save")
    author.commit()
    author.dsh("save", log.id, "--hide", WORDS)
    author.commit()
    author.sh("git rm -rq .dsh-sessions; git commit -qm Gone")
    second = joined(author, "second")
    second.git("pull", "-q", author.root, "main")

    assert "now hides" in second.run("git", "push", status=1).err

    assert WORDS not in author.objects("../origin.git")


def test_a_clone_that_has_no_remote_for_sessions_asks_the_one_that_it_pushes_to(author):
    log = author.session(WORDS)
    author.dsh("save")
    author.dsh("push")
    author.commit()
    second = joined(author, "second", "--origin", "upstream")
    second.git("pull", "-q", author.root, "main")
    author.dsh("retract", log.id, "--yes")

    assert "git config dsh.remote upstream" in second.run("git", "push", status=1).err

    second.git("config", "dsh.remote", "upstream")
    assert "retracted" in second.run("git", "push", status=1).err


def test_a_team_that_shares_only_files_needs_no_remote_for_sessions(author):
    second = joined(author, "second", "--origin", "upstream")
    second.session(WORDS)
    second.dsh("save")
    second.commit()

    second.git("push")


def test_what_a_remote_already_has_does_not_stop_a_push_to_its_url(author):
    author.dsh("install", "--no-host")
    log = author.session(WORDS)
    for options in ([], ["--hide", WORDS]):
        author.dsh("save", log.id, *options)
        author.commit()
        author.git("push", "-q")

    author.git("push", author.git("remote", "get-url", "origin"), "main:feature")


@pytest.fixture
def for_another(author):
    """A committed save, sealed so that its own author cannot open it."""
    reader = author.clone_as("reader")
    reader.write({".dsh-git.yaml": "seal: true\n"})
    reader.dsh("key")
    reader.commit()
    reader.git("push", "-q")
    author.git("pull", "-q")
    author.dsh("install", "--no-host")
    author.commit({".gitignore": ".env\n"})
    author.write({"plan.txt": "Globex pays 4,821 a seat from March\n"})
    log = Log(author.root).user(f"{WORDS}, with {VALUE}")
    log.tool("read", {"file_path": "plan.txt"}, author.read("plan.txt")).store(author.home)
    author.dsh("save", "--yes")
    author.git("add", ".dsh-sessions")
    author.git("commit", "-qm", "Save")
    return log


@pytest.mark.parametrize(
    ("options", "files", "prompt"),
    [
        (["--hide", WORDS], {}, "More"),
        (["--hide-turn", "1"], {}, "More"),
        ([], {}, f"DB_PASSWORD={VALUE}"),
        ([], {".gitignore": "plan.txt\n"}, "More"),
    ],
    ids=["text", "turn", "secret", "private file"],
)
def test_a_version_that_its_author_cannot_open_stays_once_a_save_hides_more(
    author, for_another, options, files, prompt
):
    author.write(files)
    for_another.user(prompt).store(author.home)
    author.dsh("save", for_another.id, "--yes", *options)
    author.commit()
    for_another.user("And more").store(author.home)
    author.dsh("save", for_another.id, "--yes")
    author.commit()

    assert "now hides" in author.run("git", "push", status=1).err

    author.sh("git reset -q --soft origin/main; git commit -qm Squashed; git push")


def test_a_version_that_its_author_cannot_open_goes_if_only_new_turns_hide_anything(author, for_another):
    author.write({".env": "COLOUR=a shade of ultramarine\n"})
    for_another.user(f"Globex wants DB_PASSWORD={characters(24, seed=1)}")
    for_another.tool("bash", {"command": "cat .env"}, author.read(".env"))
    for_another.user("Forget this").store(author.home)
    author.dsh("save", for_another.id, "--yes", "--hide", "Globex wants", "--hide-turn", 3)
    author.commit()

    author.git("push")


@pytest.fixture
def shared(author):
    """A session that is pushed as a ref, and as a file on `feature`."""
    author.git("checkout", "-qb", "feature")
    log = author.session(WORDS)
    author.dsh("save")
    author.dsh("push")
    author.commit()
    author.git("push", "-qu", "origin", "feature")
    author.git("init", "-q", "--bare", "../empty.git")
    return log


@pytest.fixture
def teammate(author, shared):
    clone = joined(author, "teammate", "--branch", "feature")
    clone.dsh("fetch")
    return clone


def has_words(clone, remote):
    return WORDS in clone.git("log", "-p", "--all", "--no-textconv", cwd=f"../{remote}.git")


@pytest.mark.parametrize(
    "clean_up",
    [
        "git push origin :feature",
        "git reset -q --hard main; git commit -q --allow-empty -m Anew; git push -f",
    ],
    ids=["deleted", "rewritten"],
)
@pytest.mark.parametrize("before", ["true", "git dsh fetch"])
def test_a_stale_tracking_branch_does_not_let_a_retracted_export_back(
    author, shared, teammate, clean_up, before
):
    author.dsh("retract", shared.id, "--yes")
    author.sh(clean_up)
    teammate.sh(before)
    teammate.commit()

    stopped = teammate.run("git", "push", "origin", "feature:mine", status=1)

    assert "retracted" in stopped.err and not has_words(author, "origin")


def test_an_export_that_the_remote_keeps_in_a_branch_that_has_moved_stops_no_push(author, shared, teammate):
    author.dsh("retract", shared.id, "--yes")
    author.commit()
    author.git("push", "-q")
    teammate.commit()
    before = teammate.git("for-each-ref", "refs/remotes/origin/feature")

    teammate.git("push", "origin", "feature:mine")

    assert teammate.git("for-each-ref", "refs/remotes/origin/feature") == before


@pytest.mark.parametrize(
    "change",
    [
        "git remote set-url --push origin ../empty.git",
        "git remote set-url origin ../empty.git",
        "git remote rename origin old; git remote add origin ../empty.git",
        "git remote add fork ../empty.git; git config dsh.remote fork",
        "git remote set-url origin ../empty.git; git fetch --prune",
    ],
)
def test_a_known_retraction_holds_when_the_remotes_change(author, shared, teammate, change):
    author.dsh("retract", shared.id, "--yes")
    teammate.dsh("fetch")
    teammate.sh(change)
    remote = "fork" if "fork" in change else "origin"

    for _ in range(2):
        assert "retracted" in teammate.run("git", "push", remote, "feature", status=1).err


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize(
    "change",
    ["git remote set-url origin ../empty.git", "git remote add b ../empty.git; git config dsh.remote b"],
)
def test_a_known_retraction_outlives_a_fetch_from_a_remote_that_lacks_it(
    author, shared, teammate, change, keeps
):
    copy = teammate.continues(shared.id, "More")
    teammate.dsh("save", copy.id)
    author.dsh("save", shared.id, "--hide", WORDS)
    author.dsh("retract", shared.id, "--yes", *["--keep"] * keeps)
    teammate.dsh("fetch")
    teammate.sh(change)
    teammate.dsh("fetch")

    stopped = teammate.run("git", "push", "../empty.git", "feature", status=1)
    teammate.dsh("push")

    assert "retracted" in stopped.err
    assert copy.id in teammate.git("ls-remote", "../empty.git") and not has_words(author, "empty")


def test_a_stale_branch_that_has_removed_the_export_does_not_bring_it_back(author, shared, teammate):
    teammate.sh("git rm -rq .dsh-sessions; git commit -qm Gone; git push -q")
    author.dsh("retract", shared.id, "--yes")
    author.git("push", "origin", ":feature")

    assert "retracted" in teammate.run("git", "push", "origin", "feature", status=1).err


def test_a_mirror_push_does_not_send_a_retracted_save_back(author, shared, teammate):
    author.dsh("retract", shared.id, "--yes")
    author.git("push", "origin", ":feature")
    teammate.sh("git checkout -q main; git branch -D feature; git branch -rd origin/feature origin/HEAD")

    assert "retracted" in teammate.run("git", "push", "--mirror", "origin", status=1).err

    assert not has_words(author, "origin")


def test_a_push_does_not_delete_a_retraction(author, shared, teammate):
    author.dsh("retract", shared.id, "--yes")

    for advice in ("git dsh fetch", "leave that ref as it is"):
        stopped = teammate.run("git", "push", "origin", f":refs/dsh/sessions/{shared.id}", status=1)
        assert advice in stopped.err
        teammate.dsh("fetch")


def test_a_save_under_another_name_is_still_known_once_its_ref_is_gone(author, shared, teammate):
    teammate.git("tag", "-am", "Look", "look", teammate.git("rev-list", "--glob=refs/dsh/*"))
    author.dsh("retract", shared.id, "--yes")
    teammate.dsh("fetch")

    assert "retracted" in teammate.run("git", "push", "../empty.git", "look", status=1).err


def test_a_fetch_drops_a_retracted_save_that_a_renamed_remote_left_behind(author, shared, teammate):
    teammate.sh("git remote rename origin team; git config dsh.remote team")
    author.dsh("retract", shared.id, "--yes")

    teammate.dsh("fetch")

    assert WORDS not in teammate.git("log", "-p", "--no-textconv", "--glob=refs/dsh/*")


def test_a_teammates_old_file_does_not_bring_a_retracted_session_back(author, shared, teammate):
    author.dsh("retract", shared.id, "--yes")
    author.git("push", "origin", ":feature")
    assert "--keep" not in teammate.run("git", "push", "../empty.git", "feature", status=1).err

    refused = teammate.dsh("retract", "--keep", shared.id, "--yes", status=None)

    assert refused.status and "its author" in refused.err and not has_words(author, "origin")


def test_a_sealed_save_is_not_stopped_for_want_of_a_floor(author, for_another):
    author.write({".env": f"MY_SECRET={VALUE}\n"})
    author.dsh("save", for_another.id, "--yes")
    author.sh('git add .dsh-sessions; git commit -q --amend -m Save; rm -r "$DSH_HOME/dsh-git/hidden"')

    author.dsh("save", for_another.id, "--yes")

    author.git("push")


@pytest.mark.parametrize("push", ["git push", "git dsh push {}"])
def test_a_copy_that_its_author_cannot_open_stays_once_its_original_hides_more(author, for_another, push):
    for_another.add("turn/end", {"turn": 1}).user("Two").store(author.home)
    author.git("reset", "-q", "--hard", "origin/main")
    rewind = ("rewind", for_another.id, "--to-turn", 1, "--keep-changes", "--yes", "--json")
    copy = author.dsh(*rewind).json["id"]
    author.dsh("save", copy, "--yes")
    author.sh("git add .dsh-sessions; git commit -qm Copy")
    author.dsh("save", for_another.id, "--yes", "--hide", WORDS)

    assert "git dsh save" in author.sh(push.format(copy), status=1).err

    author.dsh("save", copy, "--yes")
    author.sh(f"git add .dsh-sessions; git commit -q --amend -m Copy; {push.format(copy)}")


@pytest.fixture
def behind(author, shared, teammate):
    """A clone with a new branch. The remote's main has moved on, and its history has a retracted export."""
    author.dsh("retract", shared.id, "--yes")
    author.sh("git rm -rq .dsh-sessions; git commit -qm Gone; git push -q origin :feature feature:main")
    teammate.sh("git fetch -qp; git checkout -qb topic origin/main; git commit -q --allow-empty -m Topic")
    author.sh("git commit -q --allow-empty -m Later; git push -q origin feature:main")
    return teammate


@pytest.mark.parametrize(
    "script",
    [
        "git push ../origin.git topic",
        "git remote add new ../origin.git; git push new topic; git push -f new topic~:topic",
        "git -C ../origin.git branch -m main trunk; git push origin topic",
        "git push ../origin.git $(git rev-list --max-parents=0 topic):refs/heads/topic; "
        "git push ../origin.git topic",
        "git push origin $(git rev-list --max-parents=0 topic):refs/heads/topic; "
        "git branch -rd origin/main origin/HEAD; git push origin topic",
    ],
    ids=["by URL", "a new remote, and forced", "renamed", "an update by URL", "one branch tracked"],
)
def test_history_that_the_remote_has_stops_no_push_though_we_have_not_fetched_its_tip(behind, script):
    behind.sh(script)


def test_a_commit_that_several_refs_bring_is_reported_once(author, shared, teammate):
    author.dsh("retract", shared.id, "--yes")
    teammate.git("tag", "v1")

    stopped = teammate.run("git", "push", "../empty.git", "feature", "v1", status=1)

    assert stopped.err.count("retracted") == 1


def test_a_known_retraction_outlives_a_mirror_from_before_it(author, shared, teammate):
    author.git("clone", "-q", "--mirror", "../origin.git", "../old.git")
    author.dsh("retract", shared.id, "--yes")
    teammate.dsh("fetch")
    teammate.git("remote", "set-url", "origin", "../old.git")

    assert "retracted" in teammate.run("git", "push", "../empty.git", "feature", status=1).err


def test_a_session_that_a_teammate_retracted_is_not_saved_to_a_new_remote(author, shared, teammate):
    teammate.dsh("retract", shared.id, "--yes")
    author.dsh("fetch")
    author.sh("git remote add new ../empty.git; git config dsh.remote new")

    assert "retracted" in author.dsh("push", "--save", shared.id, "--yes", status=None).err

    assert not has_words(author, "empty")
    author.dsh("retract", "--keep", shared.id, "--yes")
    author.dsh("push", "--save", shared.id, "--yes")
    assert has_words(author, "empty")


def test_a_clone_with_no_session_refs_does_not_bring_a_removed_export_back(author, shared):
    author.sh("git rm -rq .dsh-sessions; git commit -qm Gone; git push -q")
    teammate = joined(author, "teammate", "--branch", "feature")
    author.dsh("retract", shared.id, "--yes")
    author.git("push", "origin", ":feature")

    assert "retracted" in teammate.run("git", "push", "origin", "feature", status=1).err


@pytest.fixture
def only_a_file(author):
    """A session that is on the remote as a file on `feature`, and has no ref there."""
    author.git("checkout", "-qb", "feature")
    log = author.session(WORDS)
    author.dsh("save")
    author.commit()
    author.git("push", "-qu", "origin", "feature")
    return log


@pytest.mark.parametrize(
    "steps",
    [
        "git dsh retract {0} --yes; {1}",
        "{1}; git dsh retract {0} --yes",
        "git push -q origin :feature; git checkout -q main; git branch -D feature; git dsh retract {0} --yes",
        f"git dsh save {{0}} --hide '{WORDS}'; git dsh retract {{0}} --keep --yes; git dsh push {{0}}; {{1}}",
    ],
    ids=["retract first", "rewrite first", "delete first", "keep"],
)
def test_a_retraction_reaches_teammates_who_have_only_the_file(author, only_a_file, steps):
    teammate = joined(author, "teammate", "--branch", "feature")

    author.sh(steps.format(only_a_file.id, "git push -qf origin main:feature"))

    assert "retracted" in teammate.run("git", "push", "origin", "feature:mine", status=1).err
    assert not has_words(author, "origin")


def test_a_kept_copy_is_not_sent_unasked_to_a_remote_that_had_only_the_file(author, only_a_file):
    only_a_file.user("A later turn").store(author.home)
    author.dsh("save", only_a_file.id)

    done = author.dsh("retract", only_a_file.id, "--keep", "--yes")

    assert f"git dsh push {only_a_file.id[-8:]}" in done.err
    assert "A later turn" not in author.objects("../origin.git")


def test_a_push_url_that_cannot_be_asked_is_named_and_stops_no_retraction(author):
    author.git("remote", "set-url", "--push", "origin", "../no_push")
    log = author.session(WORDS)
    author.dsh("save")

    assert "no_push" in author.dsh("retract", log.id, "--yes").err


def test_search_goes_by_a_retraction_that_the_remote_has_lost(author, shared, teammate):
    author.git("clone", "-q", "--mirror", "../origin.git", "../old.git")
    author.dsh("retract", shared.id, "--yes")
    teammate.sh("git dsh fetch; git remote set-url origin ../old.git; git dsh fetch")

    assert WORDS not in teammate.dsh("search", "Falcon", status=None).out


def test_a_file_is_retracted_here_though_the_remote_takes_no_session_refs(author, only_a_file):
    author.git("config", "receive.hideRefs", "refs/dsh", cwd="../origin.git")

    done = author.dsh("retract", only_a_file.id, "--yes", status=1)

    assert "run it again" not in done.err
    assert "retracted in this clone" in done.err and "retracted" in author.dsh("sessions").out


def test_a_retraction_goes_to_the_repository_that_a_push_goes_to(author):
    author.sh("git init -q --bare ../fork.git; git remote set-url --push origin ../fork.git")
    log = author.session(WORDS)
    author.dsh("push", "--save", log.id, "--yes")

    author.dsh("retract", log.id, "--yes")

    assert not has_words(author, "fork")


def test_a_version_that_its_author_cannot_open_stays_once_a_new_rule_hides_more(author, for_another):
    rule = "rules: [{kind: project, pattern: 'Project (\\w+)'}]\n"
    author.write({".dsh-git.yaml": author.read(".dsh-git.yaml") + rule})
    author.dsh("save", for_another.id, "--yes")
    author.commit()

    assert "now hides" in author.run("git", "push", status=1).err


def test_a_version_that_its_author_cannot_open_goes_after_the_log_is_migrated(author, for_another):
    log = Log(author.root, version=3).user(f"DB_PASSWORD={VALUE}").assistant(["Done"])
    log.store(author.home)
    author.dsh("save", log.id, "--yes")
    author.sh("git add .dsh-sessions; git commit -qm Save")
    log.header["version"] = 4
    log.store(author.home)

    author.git("push")


@pytest.mark.new_git
def test_a_clone_without_trees_pushes_a_new_branch(author):
    author.commit({"later": "x"})
    author.sh("git push -q; git -C ../origin.git config uploadpack.allowFilter true")
    teammate = joined(author, "teammate", "--filter=tree:0")

    teammate.sh("git commit -q --allow-empty -m Topic; git push -q origin main:topic")

    assert "topic" in author.git("ls-remote", "origin")
