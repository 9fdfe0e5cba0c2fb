"""Listing, searching, batches, and the way out of each failure."""

import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from dsh_git.messages import reasons
from dsh_git.platforms import remove_tree
from dsh_git.web import actions, advice
from tests.support.clones import Clone
from tests.support.logs import Log, read_log, stored_logs
from tests.web.steps import (
    act_on,
    choose,
    click,
    confirm,
    expect_heading,
    expect_text,
    follow,
    go_home,
    press,
)

TITLE = "Fix the login bug"


def search(page, words):
    page.keyboard.press("/")
    with page.expect_navigation():
        page.keyboard.type(f"{words}\n")


def test_home_refreshes_and_keeps_its_ticks(repo, open_page):
    repo.session(title="First")
    page = open_page()
    page.get_by_role("checkbox", name="First").check()

    repo.session(title="Second")

    expect(page.get_by_role("link", name="Second")).to_be_visible()
    expect(page.get_by_role("checkbox", name="First")).to_be_checked()


@pytest.mark.parametrize("words", ["thundering herd", "缓存"])
def test_a_word_of_a_prompt_is_found_with_a_snippet_and_a_link_to_its_turn(repo, open_page, words):
    log = Log(repo.root, TITLE)
    for number in range(1, 91):
        log.user("Avoid the thundering herd 清理缓存" if number == 80 else f"Step {number}")
    log.store(repo.home)
    page = open_page()

    search(page, words)

    expect(page.locator(".snippet mark").first).to_contain_text(words.split()[0])
    click(page, f"{TITLE} · Turn 80")
    expect(page.locator("#turn-80")).to_be_in_viewport()
    go_home(page)
    search(page, "session")
    expect(page.locator("a.title")).to_have_count(0)


def test_select_all_takes_300_sessions_and_the_button_stays_in_view(repo, open_page):
    for number in range(300):
        repo.session(title=f"Task {number}")
    page = open_page()

    act_on(page, ["Select all"], "Archive…")
    page.locator(".results > li").last.scroll_into_view_if_needed()
    expect(page.locator("[data-confirm]")).to_be_in_viewport()
    page.set_default_timeout(180_000)
    confirm(page)

    expect_heading(page, "Archived 300 sessions")
    go_home(page)
    expect_text(page, "No session is active. Yours are under Archived or Trash.")


def test_the_item_of_a_batch_that_fails_is_named_by_its_title_with_a_way_on(repo, open_page):
    gone = repo.session(title="Gone")
    repo.session(title="Kept")
    page = open_page()
    act_on(page, ["Gone", "Kept"], "Save…")
    repo.dsh("delete", gone.id, "-y")

    confirm(page)

    expect_heading(page, "Saved 1 session")
    expect(page.get_by_role("alert")).to_contain_text("“Gone” is not in DSH on this machine")
    assert gone.id not in page.locator("main").inner_text()
    press(page, "Restore…")
    confirm(page)
    assert gone.id in stored_logs(repo.home)


def test_a_restored_session_is_archived_as_it_was(repo, open_page):
    repo.dsh("archive", (log := repo.session()).id)
    repo.dsh("delete", log.id, "-y")
    page = open_page()
    click(page, "Trash")

    act_on(page, [TITLE], "Restore…")
    confirm(page)

    go_home(page)
    expect(page.locator(".views a")).to_have_text(["Active 0", "Archived 1", "Trash 0"])


def test_a_thread_shows_its_split_and_loads_up_to_a_turn_for_an_older_host(author, open_page):
    first = author.session()
    first.add("turn/end", {"turn": 1}).user("Second").store(author.home)
    author.dsh("save")
    author.dsh("push")
    for name in ("ana", "bo"):
        (teammate := author.clone_as(name)).dsh("fetch")
        teammate.dsh("save", teammate.continues(first.id, f"By {name}").id)
        teammate.dsh("push")
    page = open_page()
    press(page, "Fetch…")
    confirm(page)
    go_home(page)
    expect(page.locator(".badge", has_text="split").first).to_be_visible()
    click(page, re.compile("^ana"))
    expect(page.locator(".thread li")).to_have_count(3)

    press(page, "Load up to here…", "#turn-1")
    page.get_by_text("Your DSH release").click()
    choose(page, "0.1.2")
    confirm(page)

    (loaded,) = (path for name, path in stored_logs(author.home).items() if name != first.id)
    header, events = read_log(loaded)
    assert header["version"] == 0 and "Please fix it" in str(events) and "Second" not in str(events)
    go_home(page)
    expect(page.locator(".badge", has_text="has new turns")).to_have_count(1)


def test_a_cut_export_is_marked_as_damaged_and_an_empty_chat_opens(repo, open_page):
    repo.write({".dsh-sessions/cut.json": Log().user("x" * 900_000).text()[:-50]})
    (empty := Log(repo.root, None)).store(repo.home)
    page = open_page()
    expect(page.locator(".badge")).to_have_text(["damaged"])
    expect(page.get_by_role("link", name="Untitled")).to_have_count(0)  # DSH does not list it either.

    page.goto(urljoin(page.url, f"transcript?session={empty.id}"))

    expect_text(page, "Nothing has been said here yet")


@pytest.mark.parametrize("options", [[], ["--no-host"]])
def test_it_switches_between_installed_repositories_and_leads_on_from_a_missing_one(repo, open_page, options):
    other = Clone(repo.root.parent / "other")
    other.git("init", "-q")
    other.dsh("install", *options)
    other.session(title="Elsewhere")
    page = open_page()

    page.get_by_label("Switch repository").click()
    click(page, re.compile("^other"))
    click(page, "Elsewhere")

    expect(page.locator(".user")).to_contain_text("Please fix it")
    remove_tree(other.root)
    page.reload()
    expect_text(page, "moved or removed")
    follow(page, page.locator("a.title"))
    expect_text(page, "Sessions on this machine")


# Only a terminal, a hook, CI or the model's tools can be told these.
NOT_ON_THE_PAGE = re.compile(
    "fix-.*|no-terminal|.*-or-(all|since-turn|list-apps|keep-mine)|name-(a-session|the-turn)|range-needs-two-ends|deepen-the-clone|"
    "ref-is-behind|stays-.*|name-the-session-to-send|to-turn-needs-one-export|tracking-not-installed|uninstall-incomplete|hook-.*|plugin-outdated|"
    "session-read-only|save-would-lose-turns|repository-outside-workspace|hide-turn-of-one|cannot-listen|open-printed-address|"
    "range-takes-no-option"
)


def test_no_message_of_the_page_sends_a_person_to_a_terminal():
    texts = reasons.catalogue()
    shown = {code: texts.get(f"{code.partition('.')[0]}.page", text) for code, text in texts.items()}

    assert [
        code
        for code, text in shown.items()
        if re.search(r"git dsh|(?<![\w-])--[a-z]", text)
        and not NOT_ON_THE_PAGE.fullmatch(code.partition(".")[0])
    ] == []
    assert advice.OFFERS.keys() <= texts.keys()
    assert {
        offer.split()[0] for offers in advice.OFFERS.values() for offer in offers
    } <= actions.ACTIONS.keys()


def test_a_pushed_save_an_unpushed_one_and_a_grown_export_each_say_so(author, open_page):
    pushed, unpushed = (author.session(title=title) for title in ("Sent", "Kept"))
    author.dsh("save", "--all")
    author.dsh("push", pushed.id)
    teammate = author.clone_as("teammate")
    theirs = teammate.session(title="Theirs")
    teammate.dsh("push", "--save", theirs.id, "--yes")
    author.dsh("load", theirs.id)
    theirs.user("More").store(teammate.home)
    teammate.dsh("push", "--save", theirs.id, "--yes")
    author.dsh("fetch")

    page = open_page()

    def badges(field, title):
        return (
            page.get_by_role("listitem")
            .filter(has=page.locator(f"[name={field}]"), has_text=title)
            .locator(".badge")
        )

    expect(badges("session", "Sent")).to_have_text(["pushed"])
    expect(badges("session", "Kept")).to_have_text(["saved"])
    expect(badges("export", unpushed.title)).to_have_text(["not pushed", "yours"])
    expect(badges("export", "Theirs")).to_have_text(["has new turns", "ref only"])


def test_a_search_counts_every_session_and_a_filter_narrows_the_lists(repo, open_page):
    for number in range(55):
        repo.session("About the pelican", title=f"Pelican {number}")
    page = open_page()
    page.get_by_role("searchbox").fill("about")
    with page.expect_navigation():
        page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".views [aria-current]")).to_have_text("Active 55")

    page.goto(page.url.replace("q=about", "q=pelican&author=nobody"))

    expect(page.locator(".views [aria-current]")).to_have_text("Active 0")


def test_the_preview_follows_gitignore_and_names_the_private_files_that_it_includes(repo, open_page):
    repo.write({"draft.txt": "Globex owes us money\n"})
    repo.session().tool("read", {"file_path": "draft.txt"}, "Globex owes us money").store(repo.home)
    page = open_page()
    click(page, "Fix the login bug")
    expect_text(page, "Globex")

    repo.write({".gitignore": "draft.txt\n"})
    page.reload()
    expect(page.locator("main")).not_to_contain_text("Globex")

    go_home(page)
    act_on(page, ["Fix the login bug"], "Save…")
    choose(page, "Include ignored and outside files")
    expect(page.locator(".listed", has_text="Included, though")).to_contain_text("draft.txt")


def test_a_continuation_says_whose_each_turn_is_and_where_the_new_ones_start(author, open_page):
    log = author.session()
    author.dsh("push", "--save", log.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("push", "--save", teammate.continues(log.id, "Go on").id, "--yes")
    author.dsh("fetch")
    page = open_page()

    follow(page, page.get_by_role("listitem").filter(has_text="Continues").locator("a.title"))

    expect(page.locator(".message.user h3")).to_have_text(["author", "teammate"])
    expect(page.locator(".handoff")).to_have_text("Continued by teammate")
