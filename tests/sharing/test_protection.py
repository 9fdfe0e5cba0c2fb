"""A seal and a rule hold on branches from before them."""

import pytest

from tests.support.logs import Log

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


def test_a_session_that_was_sealed_is_saved_in_plain_text_only_when_asked(sealing):
    sealing.session("private words")
    sealing.dsh("save", "--yes")
    sealing.git("switch", "-q", "old")

    assert "--unsealed" in sealing.dsh("save", status=3).err and "private words" not in sealing.objects()
    sealing.dsh("save", "--unsealed")

    assert "private words" in str(sealing.export())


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
