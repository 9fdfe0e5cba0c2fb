"""What a person does on the page."""

from playwright.sync_api import expect

from tests.support.logs import Log


def follow(page, control):
    with page.expect_navigation():
        control.first.click()


def press(page, label, within="body"):
    follow(page, page.locator(within).get_by_role("button", name=label, exact=True))


def click(page, name, within="body"):
    follow(page, page.locator(within).get_by_role("link", name=name))


def go_home(page):
    click(page, "dsh-git", ".top")


def confirm(page):
    follow(page, page.locator("[data-confirm]"))


def tick(page, *names):
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).first.check()


def choose(page, option, of=None):
    """Picks an option of a plan, for the file `of`, and has the plan made again."""
    (page.get_by_role("radiogroup", name=of, exact=True) if of else page).get_by_label(option).check()
    press(page, "Update the plan")


def act_on(page, titles, button):
    tick(page, *titles)
    press(page, button)


def twin_of(page):
    twin = page.context.new_page()
    twin.goto(page.url)
    return twin


def expect_heading(page, text):
    expect(page.get_by_role("status").locator("h1")).to_have_text(text)


def expect_text(page, text):
    expect(page.locator("main")).to_contain_text(text)


def worked(repo, *turns, title="Fix the login bug"):
    """A tracked session. Each turn is the files that it writes, or a script."""
    log = Log(repo.root, title)
    for number, work in enumerate(turns, start=1):
        log.user(f"Step {number}").assistant([f"Done {number}"]).add("turn/end", {"turn": number})
        log.store(repo.home)
        repo.agent(log.id, work) if isinstance(work, str) else repo.agent(log.id, writes=work)
    return log
