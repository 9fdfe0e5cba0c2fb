"""The manual's steps after a leak, followed one by one."""

import pytest

from tests.support.working import Worked

LEAKED = "Globex pays 4,821 a seat"


@pytest.fixture
def leak(author):
    """A session whose second and third saves have the text, and whose fourth hides it."""
    author.git("switch", "-qc", "feature")
    worked = Worked(author)
    worked.commits = []
    for prompt in ("Start", f"Note that {LEAKED}", "Go on"):
        worked.turn(prompt)
        author.dsh("save")
        worked.commits.append(author.commit())
    author.sh("git push -qu origin feature; git dsh push")
    worked.teammate = author.clone_as("teammate")
    worked.teammate.dsh("load")
    author.dsh("save", worked.id, "--hide", LEAKED)
    author.commit()
    return worked


def test_retracting_lists_only_what_still_holds_the_text(author, leak):
    planned = author.dsh("retract", leak.id, "--keep", "--yes", "--json").json

    assert planned["file"] is None and sorted(planned["commits"]) == sorted(leak.commits[1:])


def test_a_rewrite_that_stops_short_is_not_pushed(author, leak):
    author.dsh("retract", leak.id, "--keep", "--yes")

    def squash_onto(commit, **options):
        return author.sh(f"git reset -q --soft {commit}; git commit -qm Work; git push -qf", **options)

    assert leak.commits[1][:8] in squash_onto(leak.commits[1], status=1).text
    squash_onto(leak.commits[0])


def test_a_teammate_who_loaded_it_is_told_once_at_a_fetch(author, leak):
    assert "reviews that CI has written" in author.dsh("retract", leak.id, "--keep", "--yes").out

    assert "git dsh purge" in leak.teammate.dsh("fetch").err
    leak.teammate.dsh("load", leak.id)
    assert "retracted" not in leak.teammate.dsh("fetch").err


def test_a_teammates_committed_continuation_is_mended_and_reviewed_without_the_text(author, leak):
    teammate = leak.teammate
    teammate.git("switch", "-qc", "more")
    copy = teammate.continues(leak.id, "My own turn")
    teammate.sh(
        f"git dsh save {copy.id}; git add -A; git commit -qm More; git push -q origin more; git dsh push"
    )
    author.dsh("retract", leak.id, "--keep", "--yes")
    author.sh("git fetch -q; git dsh fetch; git switch -q more")

    shown = author.dsh("show", "main..more").out
    assert "My own turn" in shown and f"continues {leak.id[-8:]}" in shown and LEAKED not in shown

    assert "Commit it" in author.dsh("retract", copy.id, "--keep", "--yes").out
    assert "My own turn" in str(author.export()) and LEAKED not in str(author.export())
