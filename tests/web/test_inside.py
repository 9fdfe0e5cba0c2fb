"""The product inside DSH's real web page, with no terminal."""

import json
import os
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

import dsh_git
from tests.conftest import RELEASES
from tests.support import node_host
from tests.support.model import Reply, bash, call
from tests.support.programs import require
from tests.support.secrets import token
from tests.web.dsh_page import DshPage, confirm, press, start_host
from tests.web.steps import worked

newest_only = pytest.mark.parametrize("release", RELEASES[-1:], ids=lambda release: release.version)


@pytest.fixture
def open_dsh(browser, release, model, tmp_path_factory):
    """Any script error or dialog in DSH's page fails the test."""
    require("bwrap")
    if "DSH_GIT_TEST_NODE" not in os.environ:
        pytest.skip("DSH_GIT_TEST_NODE does not name a Node 24")
    unpacked = node_host.unpacked(release, tmp_path_factory.getbasetemp().parent / f"host-{release.version}")
    pages = []
    with ExitStack() as stack:

        def open_for(clone):
            host = stack.enter_context(start_host(unpacked, clone, model))
            pages.append(DshPage(browser, host, clone))
            stack.callback(pages[-1].page.context.close)
            return pages[-1]

        yield open_for
        for number, dsh in enumerate(pages):
            dsh.page.screenshot(path=dsh.clone.root.parent / f"last-{number}.png")
    assert [fault for dsh in pages for fault in dsh.faults] == []


@pytest.fixture
def two_turns(author, open_dsh, model):
    author.dsh("install")
    model.script = {
        "ONE": [bash("echo one >> login.py"), Reply("First done.")],
        "TWO": [bash("echo two >> login.py; echo x > extra.py"), Reply("Second done.")],
    }
    dsh = open_dsh(author)
    dsh.new_session()
    dsh.secret = token()
    dsh.say(f"ONE with {dsh.secret}", "First done.")
    dsh.say("TWO more", "Second done.")
    return dsh


def test_a_turns_button_rewinds_and_puts_the_next_prompt_back(two_turns, author, model):
    dsh = two_turns
    dialog = dsh.rewind_button("First done.", "Rewind to here")
    expect(dialog.locator(".steps")).to_contain_text("extra.py")

    dialog.locator("[data-confirm]").click()

    expect(dsh.composer).to_have_text("TWO more")
    expect(dsh.page.get_by_text("Second done.")).to_have_count(0)
    expect(dsh.page.get_by_role("treeitem", name="rewound to turn 1").last).to_be_visible()
    assert author.read("login.py") == "one\n" and not author.exists("extra.py")
    model.script["TWO"] = [bash("echo again >> login.py"), Reply("Another way.")]
    dsh.send("Another way.")
    assert author.read("login.py") == "one\nagain\n"


@newest_only
def test_the_last_answers_button_can_go_back_to_the_start(two_turns, author, model):
    dsh = two_turns
    dialog = dsh.rewind_button("Second done.", "Rewind this turn")
    press(dialog, "One turn further back…")
    expect(dialog.locator("main")).to_contain_text("Back to the start.")

    dialog.locator("[data-confirm]").click()

    expect(dsh.composer).to_contain_text("ONE with [REDACTED")
    assert not author.exists("login.py")
    model.script["ONE"] = [Reply("From the start.")]
    dsh.send("From the start.")


def test_a_session_is_shared_after_a_look_at_what_is_redacted_and_a_teammate_continues_it(
    two_turns, author, open_dsh, model
):
    tab = two_turns.tab()
    tab.get_by_role("link", name="What a save would share").click()
    expect(tab.locator(".preview")).to_contain_text("Where secrets")
    expect(tab.locator("main")).not_to_contain_text(two_turns.secret)
    press(tab, "Save")
    press(tab, "Push…")
    confirm(tab, "Pushed 1 session")
    assert two_turns.secret not in author.objects("../origin.git")

    teammate = author.clone_as("teammate")
    teammate.dsh("install")
    dsh = open_dsh(teammate)
    dsh.new_session()
    home = dsh.home()
    press(home, "Fetch…")
    confirm(home, "Fetched")
    home.get_by_role("link", name="Back").click()
    home.locator("[name=export]").check()
    press(home, "Load…")
    confirm(home, "Loaded 1 session")
    press(home, "Open")

    expect(dsh.page.get_by_text("Second done.")).to_be_visible()
    expect(dsh.page.get_by_role("treeitem", name="Untitled")).to_have_count(0)
    model.script["THREE"] = [Reply("Third done.")]
    dsh.say("THREE", "Third done.")
    assert "First done." in model.last_history


def test_the_tab_rolls_back_one_file_and_follows_a_turn(two_turns, author, model):
    dsh = two_turns
    tab = dsh.tab()
    tab.get_by_role("checkbox", name="extra.py").check()
    press(tab, "Roll back…")
    confirm(tab, "Rolled back")
    assert author.exists("login.py") and not author.exists("extra.py")
    tab.get_by_role("link", name="Back").click()

    model.script["THREE"] = [bash("echo x > third.py")]
    dsh.composer.click()
    dsh.page.keyboard.insert_text("THREE")
    dsh.page.get_by_role("button", name="Send message").click()

    expect(tab.get_by_role("checkbox", name="third.py")).to_be_visible()


def test_home_archives_deletes_restores_and_purges_in_batches_and_searches(two_turns, author, model):
    dsh = two_turns
    dsh.new_session()
    model.script["OTHER"] = [Reply("About the pelican.")]
    dsh.say("OTHER work", "About the pelican.")
    dsh.new_session()
    home = dsh.home()

    def act_on_all(view, button, heading):
        home.locator(".views").get_by_role("link", name=view).click()
        expect(home.locator(".views [aria-current]")).to_have_text(f"{view} 2")
        home.locator("#all-sessions").check()
        press(home, button)
        confirm(home, heading)
        home.get_by_role("link", name="All sessions").click()

    act_on_all("Active", "Archive…", "Archived 2 sessions")
    act_on_all("Archived", "Unarchive…", "Unarchived 2 sessions")
    home.get_by_role("searchbox").fill("pelican")
    home.get_by_role("searchbox").press("Enter")
    expect(home.locator(".hits mark")).to_have_text("pelican")
    home.get_by_role("searchbox").fill("")
    home.get_by_role("searchbox").press("Enter")
    expect(home.locator(".hits")).to_have_count(0)
    act_on_all("Active", "Delete…", "Deleted 2 sessions")
    assert not author.exists("login.py")
    act_on_all("Trash", "Restore…", "Restored 2 sessions")
    act_on_all("Active", "Purge…", "Purged 2 sessions")
    assert [row for row in author.dsh("sessions", "--all", "--json").json["sessions"] if row["turns"]] == []


@newest_only
def test_a_sessions_menu_shares_keeps_private_and_deletes(two_turns, author):
    dsh = two_turns
    title = "A scripted title"
    expect(dsh.from_menu(title, "Share…").locator(".preview")).to_contain_text("what a save would share")
    dsh.page.keyboard.press("Escape")
    dialog = dsh.from_menu(title, "Keep private…")
    confirm(dialog, "Marked 1 session private")
    dialog.get_by_role("link", name="Back").click()
    assert "private" in author.dsh("sessions").out

    confirm(dsh.from_menu(title, "Delete…"), "Deleted 1 session")

    expect(dsh.page.get_by_role("treeitem", name=title)).to_have_count(0)
    assert not author.exists("login.py")


@newest_only
def test_commands_and_tools_answer_readably_in_the_pages_language_and_theme(two_turns, model):
    dsh = two_turns
    model.script = {"SAVE": [call("session_git_save"), Reply("It is saved.")]}
    dsh.say("SAVE it", "It is saved.")
    dsh.page.get_by_role("button", name="Completed in").last.click()
    expect(dsh.page.locator(".dsh-git-result")).to_contain_text(
        "Saved “A scripted title” · redacted: github-pat"
    )
    home = dsh.home()
    expect(home.locator("main")).to_contain_text("Sessions on this machine")
    settings = dsh.settings()
    settings.get_by_role("button", name="Dark").click()
    background = dsh.page.evaluate("getComputedStyle(document.body).getPropertyValue('--dsw-alias-bg-base')")
    expect(home.locator("html")).to_have_css("--page", background)
    settings.get_by_role("button", name="English").click()
    dsh.page.get_by_role("menuitem", name="中文").click()
    dsh.page.keyboard.press("Escape")
    home.get_by_role("button", name="打开").first.click()

    expect(dsh.page.get_by_text("It is saved.")).to_be_visible()
    dsh.composer.click()
    dsh.page.keyboard.insert_text("/dsh-rewind 1")
    dsh.page.keyboard.press("Enter")

    result = dsh.page.locator(".dsh-git-result", has_text="/dsh-rewind 1 confirm")
    expect(result).to_contain_text("extra.py")
    expect(result).not_to_contain_text("Nothing has changed")


@newest_only
def test_it_follows_the_workspace_and_offers_to_install(author, open_dsh):
    author.dsh("install")
    other = author.clone_as("author", folder="other")
    dsh = open_dsh(author)
    dsh.new_session(other.root)
    home = dsh.our_settings()
    expect(home.locator(".notice")).to_contain_text("not installed in other")

    press(home, "Install…")
    confirm(home, "Installed")
    home.get_by_role("link", name="Back").click()

    expect(home.locator(".installation")).to_contain_text("pre-commit, pre-push")
    assert other.dsh("status", "--json").json["installed"]


@newest_only
def test_session_text_stays_text_and_only_dshs_own_page_is_admitted(repo, open_dsh):
    repo.dsh("install")
    markup = (
        '<img src=x onerror=alert(1)><script>parent.alert(2)</script>"><b data-at-once data-open-session=x>'
    )
    log = worked(repo, {"<i onclick=alert(3)>": markup}, title=markup)
    log.user(markup).assistant([f"{markup} [link](javascript:alert(4)) ![x](/api/x)"]).store(repo.home)
    dsh = open_dsh(repo)
    dsh.new_session()
    home = dsh.home()
    home.get_by_role("link", name="onerror").first.click()

    expect(home.locator(".message.user").last).to_contain_text(markup)
    expect(home.locator("main :is(img, script, [data-at-once], [href^=javascript])")).to_have_count(0)
    policy = dsh.page.request.get(f"{dsh.host.origin}/dsh-git/?cwd={repo.root}").headers[
        "content-security-policy"
    ]
    assert "script-src 'self'" in policy and "frame-ancestors 'self'" in policy
    assert dsh.page.request.post(f"{dsh.host.origin}/dsh-git/ask", form={"action": "purge"}).status == 403
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{dsh.host.origin}/dsh-git/")


def page_workers(dsh):
    return [
        child for child in psutil.Process(dsh.host.process.pid).children() if "--pages" in child.cmdline()
    ]


@newest_only
def test_a_page_that_hangs_holds_up_no_call_and_one_that_dies_comes_back(two_turns, author, model):
    dsh = two_turns
    expect(dsh.tab().locator("main")).to_contain_text("login.py")
    (worker,) = page_workers(dsh)
    worker.suspend()
    dsh.page.get_by_role("tab", name="Chat").click()
    model.script["THREE"] = [bash("echo x > third.py"), Reply("Third done.")]
    try:
        dsh.say("THREE", "Third done.")
    finally:
        worker.kill()

    expect(dsh.tab().locator("main")).to_contain_text("third.py")
    assert author.dsh("status", "--json").json["gaps"] == []


@newest_only
def test_an_upgrade_under_a_running_host_starts_the_page_afresh(repo, open_dsh, tmp_path):
    repo.dsh("install")
    package = Path(dsh_git.__file__).parent
    repo.sh(f"cp -r {package} {tmp_path}/dsh_git")
    start = f"import runpy, sys; sys.path.insert(0, {str(tmp_path)!r}); runpy.run_module('dsh_git.worker')"
    set_command(repo, [sys.executable, "-I", "-c", start, str(repo.home)])
    dsh = open_dsh(repo)
    dsh.new_session()
    home = dsh.home()
    expect(home.locator("main")).to_contain_text("Sessions on this machine")

    (earlier,) = page_workers(dsh)

    (tmp_path / "dsh_git" / "__init__.py").write_text("# A newer release.\n", encoding="utf-8")
    home.get_by_role("link", name="Recover files").click()

    expect(home.locator("main")).to_contain_text("No copies are kept.")
    assert [worker.pid != earlier.pid for worker in page_workers(dsh)] == [True]


def set_command(clone, command):
    path = clone.home / "dsh-git" / "plugin.json"
    path.write_text(
        json.dumps(json.loads(path.read_text(encoding="utf-8")) | {"command": command}), encoding="utf-8"
    )


@pytest.mark.parametrize("fault", ["no Python", "broken Python", "no client", "uninstalled meanwhile"])
@newest_only
def test_no_fault_of_ours_takes_dshs_page_down(repo, open_dsh, model, fault):
    repo.dsh("install")
    if fault.endswith("Python"):
        set_command(
            repo, ["/no/such/python"] if fault == "no Python" else [sys.executable, "-c", "import nothing"]
        )
    if fault == "no client":
        (repo.home / "dsh-git" / "client.js").unlink()
    dsh = open_dsh(repo)
    if fault == "uninstalled meanwhile":
        repo.dsh("uninstall")
        dsh.page.reload()
    dsh.new_session()
    model.script = {"GO": [bash("touch made"), Reply("Done.")]}

    dsh.say("GO", "Done.")

    assert repo.exists("made")
    if fault.endswith("Python"):
        dsh.home()
        expect(dsh.page.get_by_text("dsh-git is not answering")).to_be_visible()
