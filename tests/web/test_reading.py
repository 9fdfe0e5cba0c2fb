"""A transcript, which for one's own session is the plan of its save."""

import pytest
from playwright.sync_api import expect

from tests.support.hosts import Acp, wait_until
from tests.support.logs import Log, all_text
from tests.support.model import Reply, bash, call
from tests.support.secrets import token
from tests.web.steps import click, confirm, expect_text, follow, go_home, press, worked

TITLE = "Fix the login bug"


def test_the_preview_has_the_shared_journal_and_says_what_is_withheld(repo, open_page):
    repo.commit({"a": "old\n", "settings.py": "x = 1\n", ".gitignore": "private.txt\n"})
    repo.write({"private.txt": "customers"})
    log = worked(repo, {"settings.py": f"key = '{token()}'\n"})
    log.tool("read", {"file_path": "private.txt"}, "customers")
    log.add("turn/start", {"turn": 2}).store(repo.home)  # As when DSH starts a turn itself.
    repo.agent(log.id, writes={"a": "unprompted\n"})
    page = open_page()

    click(page, TITLE)

    expect(page.locator("#turn-2 .diffs")).to_contain_text("+unprompted")
    expect(page.locator("#turn-1 .diffs")).to_contain_text("Contents not shared")
    expect(page.locator(".preview")).to_contain_text("private.txt")
    for tab in ("Shared journal", "Every byte"):
        click(page, tab)
        expect_text(page, "+unprompted")
        assert "key = " not in page.content() and "customers" not in page.content()
    previewed = page.locator(".raw").inner_text()
    press(page, "Save")
    (ref,) = repo.git("for-each-ref", "--format=%(refname)", "refs/dsh").split()
    for name in repo.git("ls-tree", "-r", "--name-only", ref).split():
        stored = repo.git("show", f"{ref}:{name}")
        assert [line for line in stored.splitlines() if line not in previewed and "savedAt" not in line] == []


def test_selected_text_and_a_turn_are_hidden_from_the_preview(repo, open_page):
    log = Log(repo.root, TITLE).user("Zorblax").assistant(["I wrote to Zor", "blax"])
    log.user("A private aside").assistant(["Noted"]).user("Go on").store(repo.home)
    page = open_page()
    click(page, TITLE)

    page.locator("#turn-1").get_by_text("Zorblax", exact=True).first.select_text()
    expect(page.get_by_label("Text to hide")).to_have_value("Zorblax")
    press(page, "Hide this text…")
    assert not repo.exports()
    confirm(page)
    click(page, "Read what it shares")
    follow(page, page.locator("#turn-2").get_by_role("button", name="Hide this turn"))
    confirm(page)
    click(page, "Read what it shares")

    for text in (page.content(), all_text(repo.export())):
        assert "Go on" in text and "Zorblax" not in text and "private aside" not in text


def test_the_index_leads_to_the_turn_that_edited_a_file(repo, open_page):
    log = Log(repo.root, TITLE)
    for number in range(1, 57):
        log.user(f"Step {number}").tool("read", {"file_path": "README"}, "text\n" * 900)
        if number == 41:
            log.tool("edit", {"file_path": "src/auth.py", "old_string": "a\n", "new_string": "b\n"}, "Edited")
    log.store(repo.home)
    page = open_page()
    click(page, TITLE)
    expect(page.locator(".of-turns li")).to_have_count(56)

    click(page, "src/auth.py, Turn 41")

    expect(page.locator("#turn-41")).to_be_in_viewport()
    expect(page.locator("#turn-41 .call summary").last).to_contain_text("src/auth.py")
    click(page, "Brief")
    click(page, "src/auth.py, Turn 41")
    expect(page.locator("#turn-41 .added")).to_have_text("+b")
    expect(page.locator("details.folded")).to_have_count(0)
    (standalone := page.context.new_page()).set_content(repo.dsh("show", log.id, "--html").out)
    expect(standalone.locator("#turn-41 .added")).to_have_text("+b")


def test_a_long_session_is_paged_loses_nothing_and_can_be_searched(repo, open_page):
    log = Log(repo.root, TITLE)
    for number in range(200):
        log.user(f"prompt {number}")
    log.tool("bash", {"command": "ls"}, "a needle(1)").store(repo.home)
    page, prompts = open_page(), []
    click(page, TITLE)

    prompts += page.locator(".user .typed").all_inner_texts()
    while page.locator("[rel=next]").count():
        click(page, "Next")
        prompts += page.locator(".user .typed").all_inner_texts()

    assert prompts == [f"prompt {number}" for number in range(200)]
    click(page, "First")
    page.keyboard.press("/")
    with page.expect_navigation():
        page.keyboard.type("NEEDLE(\n")
    follow(page, page.locator(".matches a"))
    expect(page.locator("pre mark.found")).to_be_in_viewport()


def test_a_subagent_is_named_linked_and_counted(repo, newest, model, open_page):
    repo.dsh("install")
    model.script = {
        "Delegate": [call("subagent", description="Tidy the readme", prompt="Subtask"), Reply("Handed over")],
        "Subtask": [bash("echo tidy > README"), Reply("Tidied")],
    }
    with Acp(newest, repo, model) as host:
        host.prompt(session := host.new(), "Hello")
        host.prompt(session, "Delegate it")
        wait_until(lambda: repo.read("README") == "tidy\n" and not model.script["Subtask"])
    page = open_page()
    expect_text(page, "1 subagent")
    follow(page, page.locator("a.title"))

    click(page, "By the subagent Tidy the readme")

    expect_text(page, "Tidied")
    click(page, "Started in turn 2")
    expect(page.locator("#turn-2 .started")).to_contain_text("Tidy the readme")


def test_a_session_is_no_longer_saved_once_only_its_subagent_has_grown(repo, open_page):
    (child := repo.session().child().user("Look")).store(repo.home)
    repo.dsh("save")
    page = open_page()
    expect(page.locator(".badge").first).to_have_text("saved")

    child.user("More").store(repo.home)

    go_home(page)
    expect(page.locator(".badge").first).to_have_text("changed since saved")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("**注意：**这里", "注意：这里"),
        ("see __init__.py and __main__.py", None),
        ("2*3*4 and src/*/*.py", None),
        (r"C:\new\_old and &amp;", None),
        ("\x1b[31mred\x1b[0m", "red"),
    ],
)
def test_text_reads_as_it_was_written(repo, open_page, written, read):
    Log(repo.root, TITLE).user(written).assistant([written]).tool("bash", {}, written).store(repo.home)
    page = open_page()

    click(page, TITLE)

    expect(page.locator(".prose")).to_have_text(read or written)
    typed = read if "\x1b" in written else written
    expect(page.locator(".user .typed, .result pre")).to_have_text([typed, typed])


def test_no_raw_page_ends_inside_a_character(repo, open_page):
    Log(repo.root, TITLE).user("汉字" * 200_000).assistant(["好"], replayState={"x": "y" * 900_000}).store(
        repo.home
    )
    page, seen = open_page(), ""
    click(page, TITLE)
    expect(page.locator("main")).not_to_contain_text("providerData")
    click(page, "Every byte")

    while page.locator("[rel=next]").count():
        seen += page.locator(".raw").text_content()
        click(page, "Next")

    assert seen and "汉字" * 200_000 in seen + page.locator(".raw").text_content()
    page.goto(page.url.rpartition("=")[0] + "=99")
    number, count = page.locator(".pager span").first.inner_text().split(" / ")
    assert number == count
