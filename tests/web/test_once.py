"""Nothing happens twice, and nothing is shared that was not shown."""

from playwright.sync_api import expect

from dsh_git.project import Project
from dsh_git.web import app
from tests.support.logs import stored_logs


def press(page, label):
    page.get_by_role("button", name=label, exact=True).first.click()
    page.wait_for_url("**/answer/*")


def twin_of(page):
    twin = page.context.new_page()
    twin.goto(page.url)
    return twin


def test_a_load_is_made_once_through_a_reload_and_a_second_tab(repo, open_page):
    repo.session()
    repo.dsh("save")
    page = open_page()
    page.goto(f"{page.url}transcript?export=login")
    twin = twin_of(page)

    press(page, "Load")
    page.reload()
    press(twin, "Load")

    expect(twin.get_by_role("status")).to_contain_text("loaded")
    assert len(stored_logs(repo.home)) == 2


def test_an_old_confirmation_does_not_delete_a_restored_session(repo, open_page):
    log, page = repo.session(), open_page()
    page.locator("[name=session]").check()
    press(page, "Delete…")
    twin = twin_of(page)
    press(page, "Delete")
    expect(page.get_by_role("status")).to_contain_text("deleted")
    repo.dsh("restore", log.id)

    page.reload()
    page.go_back()
    for tab in (page, twin):
        press(tab, "Delete")
        expect(tab.get_by_role("status")).to_contain_text("deleted")

    assert log.id in stored_logs(repo.home)


def test_a_turn_that_the_preview_did_not_show_is_not_saved(repo, open_page):
    log, page = repo.session(), open_page()
    page.get_by_role("link", name=log.title).click()
    expect(page.locator(".user")).to_be_visible()
    log.user("Unseen").store(repo.home)

    press(page, "Save")

    expect(page.locator("main")).to_contain_text("has changed since you previewed it")
    assert repo.exports() == []
    page.go_back()
    expect(page.locator("main")).to_contain_text("Unseen")
    press(page, "Save")
    assert "Unseen" in repo.exports()[0].read_text()


def test_the_token_for_the_browsers_command_line_admits_once(repo):
    client = app.create(Project.at(repo.root), "lasting", "single").test_client(use_cookies=False)

    answers = [client.get(f"http://localhost:8377/?token={token}") for token in ("single", "lasting") * 2]

    assert [answer.status_code for answer in answers] == [302, 302, 401, 302]
