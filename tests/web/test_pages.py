import re

import pytest
from playwright.sync_api import expect

from dsh_git.messages.language import translations
from tests.conftest import PROJECT
from tests.support import catalogue
from tests.support.clones import Clone
from tests.support.logs import Log, stored_logs
from tests.support.secrets import recoverable, token

expect.set_options(timeout=30_000)
MARKUP = '<img src=x onerror=alert(1)><script>alert(1)</script>"><b id=injected>'


@pytest.mark.parametrize("locale", ["en-US", "zh-CN"])
def test_save_load_roll_back_undo_delete_and_restore(repo, open_page, locale):
    log = repo.session(f"use {token()}")
    repo.agent(log.id, writes={"README": "agent\n", "new.py": "x\n"})
    page, _ = open_page(locale), translations(locale[:2]).gettext

    def press(label, role="button"):
        page.get_by_role(role, name=_(label), exact=True).first.click()

    def act_on(selector, label):
        page.locator(selector).check()
        press(label)

    page.get_by_role("link", name=log.title).click()
    expect(page.locator(".user mark")).to_have_text("[REDACTED:github-pat:1]")
    expect(page.locator(".diffs")).to_contain_text("+agent")
    assert not recoverable(token(), page.content())
    press("Save")
    expect(page.get_by_role("status")).to_contain_text(_("saved"))
    press("Back", "link")
    act_on("[name=export]", "Load")
    expect(page.get_by_role("status")).to_contain_text(_("loaded"))
    assert len(repo.exports()) == 1 and len(stored_logs(repo.home)) == 2

    repo.write({"README": "mine\n"})
    press("Back", "link")
    press("Changes", "link")
    press("Preview rollback")
    expect(page.locator(".conflicts")).to_contain_text(_("a later edit has changed the same lines"))
    press("Roll back")
    expect(page.get_by_role("status")).to_have_text(_("Done, with conflicts"))
    assert repo.read("README") == "mine\n" and not repo.exists("new.py")
    press("Undo the rollback…")
    press("Undo")
    expect(page.get_by_role("status")).to_have_text(_("Done"))
    assert repo.exists("new.py")

    page.get_by_role("link", name="dsh-git").click()
    act_on(f"[name=session][value={log.id}]", "Delete…")
    press("Keep all changes")
    expect(page.locator("[aria-pressed=true]")).to_have_text(_("Keep all changes"))
    press("Delete")
    expect(page.get_by_role("status")).to_contain_text(_("deleted"))
    assert log.id not in stored_logs(repo.home) and repo.exists("new.py")
    press("Back", "link")
    page.get_by_role("link", name=_("Trash")).click()
    act_on("[name=session]", "Restore")
    expect(page.get_by_role("status")).to_contain_text(_("restored"))
    assert log.id in stored_logs(repo.home)


def hostile_session(repo):
    log = Log(repo.root, MARKUP).user(MARKUP).tool(MARKUP, {"x": MARKUP}, MARKUP + "\ud83d")
    links = "[a](javascript:alert(1)) ![b](http://127.0.0.1:9/b.png) <javascript:alert(1)>"
    links += f' [c](https://example.org "{token()}")'
    log.assistant([f"{MARKUP}\n\n{links}\n\n```html\n{MARKUP}\n```\n\n| a |\n|:-:|\n| b |"]).store(repo.home)
    repo.agent(log.id, writes={"<img src=x onerror=alert(1)>": MARKUP})
    return log


def assert_only_text(page):
    expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)>")
    assert page.locator("main :is(img, script, #injected, a[href^=javascript])").count() == 0


def test_markup_in_a_title_message_tool_output_or_file_name_stays_text(repo, open_page):
    hostile_session(repo)
    page = open_page(viewport={"width": 360, "height": 700})

    for role, name in (
        ("link", MARKUP),
        ("link", "Raw export"),
        ("link", "Changes"),
        ("button", "Preview rollback"),
        ("button", "Roll back"),
    ):
        assert_only_text(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role(role, name=name, exact=True).click()
    assert_only_text(page)


def test_the_html_transcript_is_one_file_that_loads_nothing(repo, browser):
    log = hostile_session(repo)
    repo.dsh("save")
    page, requests = browser.new_page(), []
    page.on("request", requests.append)

    page.set_content(repo.dsh("show", log.id, "--html").out)

    assert_only_text(page)
    assert requests == []


def test_a_plan_that_has_gone_stale_is_refused(repo, open_page):
    repo.agent("script", writes={"a": "1", "b": "1"})
    page = open_page()
    page.get_by_role("link", name="script").click()
    page.get_by_role("checkbox", name="a", exact=True).check()
    page.get_by_role("button", name="Preview rollback").click()
    expect(page.locator(".rows li > code")).to_have_text(["a"])

    repo.agent("script", writes={"a": "2"})
    page.get_by_role("button", name="Roll back").click()

    expect(page.get_by_role("alert")).to_contain_text("changed after the rollback was planned")
    assert repo.read("a") == "2"


def test_home_refreshes_keeps_ticks_searches_and_marks_a_damaged_export(repo, open_page):
    repo.session(title="First")
    repo.write({".dsh-sessions/broken.json": "{"})
    page = open_page()
    page.get_by_role("checkbox", name="First").check()

    repo.session(title="Second")

    expect(page.get_by_role("link", name="Second")).to_be_visible()
    expect(page.get_by_role("checkbox", name="First")).to_be_checked()
    expect(page.locator(".badge.danger")).to_have_text("damaged")
    page.keyboard.press("/")
    page.keyboard.type("seco\n")
    expect(page.locator("a.title")).to_have_text(["Second"])


def test_it_switches_between_installed_repositories(repo, open_page):
    other = Clone(repo.root.parent / "other")
    other.git("init", "-q")
    other.dsh("install")
    other.session(title="Elsewhere")
    page = open_page()

    page.get_by_label("Switch repository").click()
    page.get_by_role("link", name=re.compile("^other")).click()
    page.get_by_role("link", name="Elsewhere").click()

    expect(page.locator(".user")).to_contain_text("Please fix it")


def test_a_long_session_is_paged_and_loses_nothing(repo, open_page):
    log = Log(repo.root, "Long")
    for number in range(100):
        log.user(f"prompt {number}")
    log.store(repo.home)
    page, prompts = open_page(), []
    page.get_by_role("link", name="Long").click()

    for number in (1, 2, 3):
        expect(page.locator(".pager").first).to_contain_text(f"{number} / 3")
        prompts += page.locator(".typed").all_inner_texts()
        if number < 3:
            page.get_by_role("link", name="Next").first.click()

    assert prompts == [f"prompt {number}" for number in range(100)]


def test_every_label_has_a_chinese_translation():
    templates = "".join(path.read_text() for path in (PROJECT / "dsh_git/web/templates").iterdir())
    labels = re.findall(r"""(?:\b_|badge|reasons)\((?:"([^"]+)"|'([^']+)')""", templates)

    assert {"".join(label) for label in labels} - {
        message.id for message in catalogue.chinese() if message.string
    } == set()
