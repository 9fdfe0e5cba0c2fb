"""A seal, a rule and an author's removal hold on every branch, in a new clone and after a typo."""

import json
import re

import pytest

from tests.support.logs import Log
from tests.support.secrets import characters

RULE = "rules:\n  - {kind: badge, pattern: 'BADGE-[0-9]+'}\n"


@pytest.fixture
def sealing(author):
    """The branch `old` is from before the policy."""
    author.git("branch", "old")
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.dsh("key")
    author.commit()
    return author


def test_the_default_branchs_seal_holds_on_an_older_branch(sealing):
    sealing.sh("git push -q; git switch -q old")
    sealing.session("private words")

    sealing.dsh("save", "--yes")
    sealing.dsh("push")

    assert "private words" not in sealing.objects("../origin.git") and "ciphertext" in sealing.export()


def test_a_session_that_was_sealed_stays_so_until_it_is_unsealed_on_purpose(sealing):
    log = sealing.session("private words")
    sealing.dsh("install", "--no-host")
    sealing.dsh("save", "--yes")
    assert "still seals" in sealing.dsh("save", "--unseal", "--yes", status=2).err
    sealing.git("switch", "-q", "old")
    log.user("more words").store(sealing.home)

    sealing.dsh("save")
    sealing.commit()
    sealing.dsh("push")

    assert "words" not in sealing.objects() and "ciphertext" in sealing.export()
    sealing.dsh("save", "--unseal", status=None)
    assert "ciphertext" in sealing.export()
    sealing.dsh("save", "--unseal", "--yes")
    sealing.dsh("save")
    assert "private words" in str(sealing.export())


def test_a_seal_holds_in_a_clone_that_has_no_record_of_it(sealing):
    log = sealing.session("private words")
    sealing.dsh("save", "--yes")
    sealing.sh("git switch -q old; rm -r .git/dsh")
    log.user("more words").store(sealing.home)

    sealing.dsh("save", "--yes")

    assert "words" not in sealing.objects()


def test_someone_who_was_taken_off_the_list_stays_off_it_on_an_older_branch(sealing):
    sealing.git("push", "-q")
    leaver = sealing.clone_as("leaver")
    leaver.dsh("key")
    leaver.sh("git commit -qam Key; git push -q")
    sealing.sh(
        "git pull -q; git branch feature; git revert --no-edit HEAD; git push -q; git switch -q feature"
    )
    sealing.session()

    sealing.dsh("save", "--yes")

    assert len(sealing.export()["recipients"]) == 1


def test_the_hint_for_plain_saves_under_a_later_seal_works(author):
    author.session("private words")
    author.dsh("save")
    author.dsh("push")
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.dsh("key")

    hint = re.search("`git dsh (.*)`", author.dsh("check", "--refs", status=1).text)

    author.dsh(*hint[1].split(), "--yes")
    author.dsh("check", "--refs")


def test_a_rule_that_a_session_was_saved_under_holds_where_the_policy_lacks_it(repo):
    repo.write({".dsh-git.yaml": RULE})
    log = repo.session("mine is BADGE-4711")
    repo.dsh("save")
    repo.sh("rm .dsh-git.yaml")
    log.user("and BADGE-4712").store(repo.home)

    repo.dsh("save")

    assert "BADGE-471" not in repo.objects()
    log.user("and BADGE-4713").store(repo.home)
    repo.dsh("save", "--afresh")
    assert "BADGE-4713" in str(repo.export()) and "BADGE-4711" not in str(repo.export())


def cut_last_turn(path):
    export = json.loads(path.read_text(encoding="utf-8"))
    last = max(event["seq"] for event in export["events"] if event["type"] == "turn/start")
    path.write_text(
        json.dumps({**export, "events": export["events"][:last], "eventCount": last}), encoding="utf-8"
    )


@pytest.mark.parametrize("then", ["true", "rm -r .git/dsh"], ids=["same clone", "no record"])
def test_a_turn_that_was_cut_off_by_hand_stays_out_as_the_session_grows(repo, then):
    log = (
        repo.session()
        .user("About Globex")
        .tool("bash", {"command": "echo Globex"}, "Globex")
        .assistant(["Globex"])
    )
    log.store(repo.home)
    repo.dsh("save")
    cut_last_turn(*repo.exports())
    repo.sh(then)

    for text in ("", "later", "latest"):
        (log.user(text) if text else log).store(repo.home)
        repo.dsh("save")
        assert "Globex" not in repo.git("log", "-p", f"refs/dsh/sessions/{log.id}") + str(repo.export())

    assert "latest" in str(repo.export())


@pytest.mark.parametrize(
    "typo", [('"Globex"', '"X'), ('"format":', "format:")], ids=["in an event", "in the head"]
)
def test_an_edited_export_that_cannot_be_read_stops_the_save(repo, typo):
    repo.session("Globex")
    repo.dsh("save")
    (path,) = repo.exports()
    path.write_text(
        edited := path.read_text(encoding="utf-8").replace(*typo).replace("Globex", "X"), encoding="utf-8"
    )

    assert "--afresh" in repo.dsh("save", status=1).err

    assert repo.exports() == [path] and path.read_text(encoding="utf-8") == edited


@pytest.mark.parametrize("how", ["--mirror", "origin refs/dsh/*:refs/dsh/*", "origin {ref}:refs/heads/copy"])
def test_no_way_of_pushing_sends_a_save_from_before_a_hand_edit(author, how):
    author.dsh("install", "--no-host")
    log = author.session("About Globex")
    author.dsh("save")
    author.sh("sed -i s/Globex/X/ .dsh-sessions/*; git add -A; git commit -qm Export")
    push = f"git push -q {how.format(ref=f'refs/dsh/sessions/{log.id}')}".replace("*", "\\*")

    author.sh(push, status=1)
    author.dsh("push")
    author.sh(push)

    assert "Globex" not in author.objects("../origin.git")


def test_a_rule_that_lands_on_the_default_branch_holds_once_it_is_fetched(author):
    teammate = author.clone_as("teammate")
    author.commit({".dsh-git.yaml": RULE})
    author.git("push", "-q")
    teammate.git("fetch", "-q")
    teammate.session("mine is BADGE-4711")

    teammate.dsh("save")

    assert "BADGE-4711" not in str(teammate.export())


def test_a_range_is_checked_with_the_rules_that_it_adds(repo):
    repo.commit({".dsh-git.yaml": RULE, ".dsh-sessions/session-a.json": Log().user("BADGE-4711").text()})

    assert "badge" in repo.dsh("check", "--range", "HEAD~..HEAD", status=1).text


@pytest.mark.parametrize(
    "first", ["true", "git add -A; git commit -qm Export"], ids=["untracked", "committed"]
)
def test_a_hand_edit_that_is_in_the_stash_holds(author, first):
    author.session("About Globex")
    author.dsh("save")
    author.sh(f"{first}; sed -i s/Globex/X/ .dsh-sessions/*; git stash -qu")

    author.dsh("save")
    author.dsh("push")

    assert "Globex" not in author.objects("../origin.git")


def test_a_hand_edit_that_another_clone_pushed_holds(author):
    log = author.session("About Globex")
    other = author.clone_as("author", folder="second")
    other.dsh("save", log.id)
    author.dsh("save")
    author.sh("sed -i s/Globex/X/ .dsh-sessions/*; git dsh save; git dsh push")

    other.dsh("push")
    log.user("More on Globex").store(author.home)
    other.dsh("save", log.id)
    other.dsh("push")

    assert "Globex" not in author.objects("../origin.git")


def test_a_first_push_that_redacts_does_not_say_that_the_remote_has_the_secret(author):
    author.session().user(f"try {(value := characters(24))}").store(author.home)
    author.dsh("save")
    author.write({".gitignore": ".env\n", ".env": f"MY_SECRET={value}"})

    assert "retract" not in author.dsh("push").err
    assert value not in author.objects("../origin.git")
