import re
from urllib.parse import urljoin

from playwright.sync_api import expect

from dsh_git.messages.language import translations
from tests.conftest import PROJECT
from tests.support import catalogue
from tests.support.logs import Log, stored_logs
from tests.support.secrets import recoverable, token
from tests.web.steps import click, confirm, follow, go_home, press

MARKUP = '<img src=x onerror=alert(1)><script>alert(1)</script>"><b id=injected>'


def test_a_day_in_chinese_has_no_english_sentence(repo, open_page):
    log = Log(repo.root, "修复登录").user(f"使用 {token()}").assistant(["好"])
    log.store(repo.home)
    repo.agent(log.id, writes={"README": "代理\n", "新.py": "x\n"})
    repo.write({"README": "我的\n", ".dsh-sessions/坏.json": "{"})
    page, _ = open_page("zh-CN"), translations("zh").gettext

    def read():
        prose = re.sub(r"`.*?`", "", page.locator("body").inner_text())
        assert not re.search(r"\b[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}\b", prose), prose
        assert not recoverable(token(), page.content())

    def act(label):
        read()
        press(page, f"{_(label)}…")
        read()
        confirm(page)
        read()

    click(page, log.title)
    expect(page.locator(".user mark")).to_have_text("[REDACTED:github-pat:1]")
    read()
    press(page, _("Save"))
    read()
    press(page, f"{_('Push')}…")  # There is no remote.
    expect(page.get_by_role("alert")).to_be_visible()
    read()
    go_home(page)
    page.locator("[name=export]:enabled").check()
    act("Load")
    assert len(stored_logs(repo.home)) == 2
    go_home(page)
    click(page, _("Changes"))
    act("Roll back")
    assert repo.read("README") == "我的\n" and not repo.exists("新.py")
    act("Undo the rollback")
    assert repo.exists("新.py")
    go_home(page)
    page.locator(f"[name=session][value={log.id}]").check()
    act("Delete")
    for path in ("", "copies", "transcript?session=无", "job/none", "nowhere"):
        page.goto(urljoin(page.url, f"/{path}"))
        read()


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
        ("link", "Every byte"),
        ("link", "Changes"),
        ("button", "Roll back…"),
        ("button", "Roll back"),
    ):
        assert_only_text(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        follow(page, page.get_by_role(role, name=name, exact=True))
    assert_only_text(page)


def test_the_html_transcript_is_one_file_that_loads_nothing(repo, browser):
    log = hostile_session(repo)
    repo.dsh("save")
    page, requests = browser.new_page(), []
    page.on("request", requests.append)

    page.set_content(repo.dsh("show", log.id, "--html").out)

    assert_only_text(page)
    assert requests == []


def test_every_label_has_a_chinese_translation():
    templates = "".join(
        path.read_text(encoding="utf-8") for path in (PROJECT / "dsh_git/web/templates").rglob("*.html")
    )
    labels = re.findall(r"""(?:\b_|badge|reasons)\((?:"([^"]+)"|'([^']+)')""", templates)
    translated = {message.id for message in catalogue.chinese() if message.string}

    assert {"".join(label) for label in labels} - translated == set()
