"""Rolling back, and the choices that it needs."""

import pytest
from playwright.sync_api import expect

from tests.support.crashes import interrupt, unfinished_rollback
from tests.support.logs import stored_logs
from tests.support.running import KILLED
from tests.support.secrets import characters
from tests.web.steps import (
    act_on,
    choose,
    click,
    confirm,
    expect_heading,
    expect_text,
    go_home,
    press,
    tick,
    worked,
)

TITLE = "Fix the login bug"


@pytest.fixture
def clashing(repo):
    """A person has rewritten the session's line in two files."""
    repo.commit({"a": "old\n", "b": "old\n"})
    log = worked(repo, {"a": "agent\n", "b": "agent\n", "new": "x\n"})
    repo.write({"a": "mine in a\n", "b": "mine in b\n"})
    return log


def plan_rollback(page, *ticked):
    click(page, "Changes")
    tick(page, *ticked)
    press(page, "Roll back…")


def row_of(page, name):
    return page.get_by_role("listitem").filter(has=page.get_by_role("checkbox", name=name, exact=True))


def test_a_conflict_has_its_lines_a_choice_for_each_file_and_a_lasting_mark(repo, clashing, open_page):
    page = open_page()
    plan_rollback(page)
    expect(page.locator(".conflicts .removed")).to_have_text(["-mine in a", "-mine in b"])
    expect(page.locator(".dangerous")).to_have_count(0)

    choose(page, "Overwrite that work", of="a")

    expect(page.locator(".dangerous")).to_contain_text("overwrites someone else's work in 1 file")
    expect(page.locator(".overwrites .removed")).to_have_text(["-mine in a"])
    press(page, "Roll back, and overwrite")
    assert (repo.read("a"), repo.read("b"), repo.exists("new")) == ("old\n", "mine in b\n", False)
    expect_heading(page, "Not finished")
    click(page, "Changes")
    expect(row_of(page, "a")).to_contain_text("overwritten; a copy is kept")
    expect(row_of(page, "b")).to_contain_text("conflict")

    click(page, "Recover files")
    page.get_by_label("a", exact=True).check()
    press(page, "Bring back…")
    confirm(page)
    assert repo.read("a") == "mine in a\n" and not repo.exists("new")


def test_a_choice_is_never_confirmed_before_its_plan_is_shown(repo, clashing, open_page):
    page = open_page(java_script_enabled=False)
    plan_rollback(page)
    page.get_by_label("Overwrite that work").first.check()

    confirm(page)

    expect_text(page, "The plan has been updated")
    assert repo.read("a") == "mine in a\n" and repo.exists("new")


def test_each_uncertain_change_is_decided_by_itself(repo, open_page):
    log = repo.session()
    repo.dsh("install", "--no-host")
    repo.dsh("track", log.id, "--", "sh", "-c", "python -c 0; kill -9 $PPID", status=KILLED)
    repo.write({"a": "first\n", "b": "second\n"})
    page = open_page()
    plan_rollback(page)
    expect(page.locator(".questions")).to_contain_text("first")

    choose(page, "It is the session's", of="a")
    choose(page, "It is not the session's", of="b")

    expect(page.locator(".dangerous")).to_contain_text("includes 1 change that may be someone else's")
    confirm(page)
    expect_heading(page, "Rolled back")
    assert not repo.exists("a") and repo.exists("b")


def test_a_purge_with_a_conflict_waits_on_home_by_name_until_it_is_finished(repo, clashing, open_page):
    page = open_page()
    act_on(page, [TITLE], "Purge…")
    confirm(page)
    go_home(page)
    expect(page.locator(".unfinished")).to_contain_text(f"The clean-up of “{TITLE}” is not finished")
    expect(page.locator("main")).not_to_contain_text("Also tracked")

    press(page, "Finish it…")
    page.get_by_role("button", name="Overwrite all").click()
    press(page, "Update the plan")
    press(page, "Purge, and overwrite")

    go_home(page)
    expect(page.locator(".unfinished, .chip")).to_have_count(0)
    assert repo.read("a") == repo.read("b") == "old\n"


@pytest.mark.parametrize("rolls_back", [False, True])
def test_a_purge_from_the_trash_follows_the_option_that_it_shows(repo, open_page, rolls_back):
    worked(repo, {"new": "x\n"})
    page = open_page()
    act_on(page, [TITLE], "Delete…")
    choose(page, "Keep all changes")
    confirm(page)
    go_home(page)
    click(page, "Trash")
    act_on(page, [TITLE], "Purge…")
    expect(page.get_by_label("Keep all changes")).to_be_checked()

    if rolls_back:
        choose(page, "Roll back uncommitted changes")
    confirm(page)

    expect_heading(page, "Purged 1 session")
    assert repo.exists("new") != rolls_back


def test_a_turn_and_another_turns_file_are_both_rolled_back_and_marked(repo, open_page):
    worked(repo, {"a": "1\n"}, {"b": "2\n", "c": "2\n"}, {"d": "3\n"})
    page = open_page()
    plan_rollback(page, "Turn 1", "b")

    confirm(page)

    assert [name for name in "abcd" if repo.exists(name)] == ["c", "d"]
    click(page, "Changes")
    expect(page.locator(".turns .badge")).to_have_text(["rolled back", "partly rolled back"])
    expect(row_of(page, "a")).to_contain_text("rolled back")
    expect(page.locator(".files .attention")).to_have_count(0)


def test_an_interrupted_rollback_is_named_on_home_and_on_no_other_sessions_page(repo, open_page):
    log = worked(repo, {"a": "1\n", "b": "1\n"})
    worked(repo, {"c": "1\n"}, title="Another")
    interrupt(repo, "rollback", log.id, "-y", leaving=lambda: unfinished_rollback(repo))
    page = open_page()
    expect(page.locator(".unfinished")).to_contain_text(f"The rollback of “{TITLE}” was interrupted")
    click(page, "Another")
    click(page, "Changes", ".tabs")
    expect(page.locator(".unfinished")).to_have_count(0)

    press(page, "Roll back…")
    press(page, "Finish the rollback…")

    expect(page.get_by_role("status")).to_contain_text(TITLE)
    confirm(page)
    assert [name for name in "abc" if repo.exists(name)] == ["c"]


def test_abort_mode_plans_no_removal_that_it_will_not_make(repo, clashing, open_page):
    repo.git("config", "dsh.conflict", "abort")
    page = open_page()

    plan_rollback(page)

    expect_text(page, "nothing changes while there is a conflict")
    expect(page.locator(".steps, [data-confirm]")).to_have_count(0)


def test_enter_plans_a_rollback_and_the_keyboard_alone_confirms_it(repo, open_page):
    worked(repo, {"a": "1\n", "b": "1\n"})
    page = open_page()
    click(page, "Changes")
    page.get_by_role("checkbox", name="a", exact=True).focus()

    for keys in (["ArrowDown", "Space", "Enter"], ["Escape", "Enter"]):
        with page.expect_navigation():
            for key in keys:
                page.keyboard.press(key)

    expect_heading(page, "Rolled back")
    assert repo.exists("a") and not repo.exists("b")


def test_a_long_plan_is_counted_and_keeps_its_button_in_view(repo, open_page):
    worked(repo, "for n in $(seq 2500); do echo $n > f$n; done")
    page = open_page()
    plan_rollback(page)

    page.locator(".steps li").last.scroll_into_view_if_needed()

    expect(page.get_by_role("status")).to_contain_text("remove × 2,500")
    expect(page.locator("[data-confirm]")).to_be_in_viewport()


def test_a_rewind_waits_for_its_conflict_to_be_settled(repo, open_page):
    repo.commit({"b": "old\n"})
    worked(repo, {"a": "1\n"}, {"b": "agent\n"})
    repo.write({"b": "mine\n"})
    page = open_page()
    click(page, TITLE)
    press(page, "Rewind to here…")
    expect(page.locator("[data-confirm]")).to_have_count(0)

    choose(page, "Overwrite that work", of="b")
    confirm(page)

    assert (repo.read("a"), repo.read("b"), len(stored_logs(repo.home))) == ("1\n", "old\n", 2)
    click(page, "The new session")
    expect(page.locator(".user .typed")).to_have_text(["Step 1"])


def test_a_conflict_in_the_middle_of_a_key_shows_no_version_of_it(repo, open_page):
    first, second, third = ([characters(64, seed=10 * key + line) for line in range(9)] for key in range(3))

    def pem(lines):
        return "\n".join(
            [f"-----{'BEGIN'} RSA PRIVATE KEY-----", *lines, "-----END RSA PRIVATE KEY-----", ""]
        )

    repo.write({"k.pem": pem(first)})
    worked(repo, {"k.pem": pem(second)})
    repo.write({"k.pem": pem(third)})
    page = open_page()

    plan_rollback(page)

    expect(page.locator(".conflicts .added")).to_have_count(9)
    assert not any(line in page.content() for line in first + second + third)


def test_overwriting_a_file_that_the_session_made_shows_that_its_lines_go(repo, open_page):
    worked(repo, {"n": "one\ntwo\n"})
    repo.write({"n": "one\nmine\n"})
    page = open_page()

    plan_rollback(page)

    expect(page.locator(".conflicts :is(.added, .removed)")).to_have_text(["-one", "-mine"])


def test_bringing_a_copy_back_over_newer_work_is_marked_as_dangerous(repo, open_page):
    repo.dsh("rollback", worked(repo, {"README": "agent\n"}).id, "-y")
    page = open_page()
    click(page, "Recover files")
    press(page, "Bring back…")
    expect(page.locator(".dangerous")).to_have_count(0)

    repo.write({"README": "newer work\n"})
    page.reload()

    expect(page.locator(".overwrites .removed")).to_have_text(["-newer work"])
    expect(page.locator(".dangerous")).to_be_visible()


def test_ticking_an_uncertain_file_answers_nothing_and_undo_takes_an_answer_back(repo, open_page):
    log = worked(repo, "true")
    with repo.during(log.id, "python3 -c 0; pytest --version"):
        repo.write({"notes": "mine\n"})
    page = open_page()
    plan_rollback(page, "notes")
    expect(page.locator(".questions .added")).to_have_text(["+mine"])
    expect(page.locator("[data-confirm]")).to_have_count(0)

    choose(page, "It is the session's: include it", of="notes")
    confirm(page)
    assert not repo.exists("notes")
    press(page, "Undo the rollback…")
    confirm(page)

    assert repo.dsh("rollback", log.id, "--yes", "--json", status=1).json["uncertain"] == ["notes"]


@pytest.mark.parametrize("action", ["Purge", "Rewind"])
def test_keeping_the_file_as_it_is_settles_a_conflict(repo, open_page, action):
    repo.commit({"a": "old\n"})
    worked(repo, {"first": "x\n"}, {"a": "agent\n"})
    repo.write({"a": "mine\n"})
    page = open_page()
    if action == "Purge":
        act_on(page, [TITLE], "Purge…")
    else:
        click(page, TITLE)
        press(page, "Rewind to here…")

    choose(page, "Keep the file as it is", of="a")
    confirm(page)

    expect_heading(page, "Purged 1 session" if action == "Purge" else "Rewound")
    assert repo.read("a") == "mine\n"


def test_undo_on_an_older_result_never_reverses_a_newer_rollback(repo, open_page):
    log = worked(repo, {"a": "1\n"}, {"b": "2\n"})
    page = open_page()
    plan_rollback(page, "b")
    confirm(page)
    repo.dsh("rollback", log.id, "--yes")

    press(page, "Undo the rollback…")

    expect(page.locator("[data-confirm]")).to_have_count(0)
    assert not repo.exists("a") and not repo.exists("b")


def test_after_a_purge_the_versions_are_told_apart_and_one_comes_back_with_its_lines(repo, open_page):
    repo.write({"a": "before the session\n", "b": "old\n"})
    log = worked(repo, {"a": "agent\n"})
    repo.commit()
    repo.agent(log.id, writes={"b": "agent in b\n"})
    repo.dsh("purge", log.id, "--yes")
    page = open_page()

    click(page, "Recover files")

    expect(page.locator("form.card", has_text="As they were before: Purged")).to_contain_text("b")
    press(page, "Bring back…", within="form.card:has-text('before the session changed them')")
    expect(page.locator(".steps .added")).to_have_text(["+before the session"])
    confirm(page)
    assert repo.read("a") == "before the session\n"
    expect(page.get_by_role("link", name="Changes")).to_have_count(0)


def test_a_batch_with_one_conflict_marks_those_that_finished(repo, clashing, open_page):
    worked(repo, {"other": "x\n"}, title="Other work")
    page = open_page()
    act_on(page, [TITLE, "Other work"], "Delete…")

    confirm(page)

    expect(page.locator(".results > li", has_text="Other work").locator("h2 .badge")).to_have_text("done")
    expect(page.locator(".results > li", has_text=TITLE).locator("h2 .badge")).to_have_text("not finished")


def test_a_files_lines_link_to_the_turns_that_wrote_them(repo, open_page):
    repo.commit({"app.py": "by_hand = one()\n"})
    worked(repo, "echo 'first = compute(1)' >> app.py", "echo 'second = \"<b>\" + compute(2)' >> app.py")
    page = open_page()
    click(page, "Changes")
    click(page, "app.py")

    click(page, "Who wrote each line")

    expect(page.locator(".blame pre").last).to_contain_text('3  second = "<b>"')
    expect(page.locator(".blame a")).to_have_text([f"{TITLE} · Turn 1", f"{TITLE} · Turn 2"])
    address = page.url
    click(page, "Turn 2")
    expect(page.locator("#turn-2")).to_be_visible()
    page.goto(address.replace("app.py", ".git/config"))
    expect_text(page, "not a file that Git tracks")
