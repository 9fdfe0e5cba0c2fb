"""Nothing happens twice, and nothing is shared that was not shown."""

import pytest
from playwright.sync_api import expect

from dsh_git.project import Project
from dsh_git.web import actions, app
from tests.support.crashes import interrupt, unfinished_rollback
from tests.support.logs import Log, stored_logs
from tests.support.secrets import token
from tests.web.steps import (
    act_on,
    click,
    confirm,
    expect_heading,
    expect_text,
    follow,
    press,
    tick,
    twin_of,
    worked,
)

TITLE = "Fix the login bug"


def half_rolled_back(repo, log):
    interrupt(repo, "rollback", log.id, "-y", leaving=lambda: unfinished_rollback(repo))


def with_a_new_recipient(repo, log):
    repo.write({".dsh-git.yaml": "seal: true\n"})
    repo.dsh("key")
    repo.commit()
    repo.dsh("save")
    repo.git("push", "-q", "--no-verify")
    (teammate := repo.clone_as("teammate")).dsh("key")
    repo.write({".dsh-git.yaml": teammate.read(".dsh-git.yaml")})


def sealed_for_another(repo, log):
    (teammate := repo.clone_as("teammate")).write({".dsh-git.yaml": "seal: true\n"})
    teammate.dsh("key")
    teammate.session(title="Theirs")
    teammate.dsh("save")
    teammate.commit()
    teammate.git("push", "-q")
    repo.git("pull", "-q")


def with_a_teammates_change(repo, log):
    teammate = repo.clone_as("teammate")
    worked(teammate, {"README": "theirs\n"}, title="Theirs")
    teammate.dsh("save")
    teammate.dsh("push")


def fetched_from_a_teammate(repo, log):
    with_a_teammates_change(repo, log)
    repo.dsh("fetch")


def with_a_raw_export(repo, log):
    repo.write({".dsh-sessions/raw.json": Log(title="Theirs").user(token()).text()})


def with_an_untracked_session(repo, log):
    repo.dsh("uninstall")
    repo.session(title="Theirs")


def after(*commands):
    return lambda repo, log: [
        repo.dsh(command[0], log.id, *command[1:]) for command in map(str.split, commands)
    ]


def ticking(field, view=None):
    def reach(page):
        if view:
            click(page, view, ".views")
        page.locator(f"[type=checkbox][name={field}]").first.check()

    return reach


def opening(*links):
    return lambda page: [click(page, link) for link in links]


def saving(page):
    act_on(page, [TITLE], "Save…")


def asking_for_changes(page):
    click(page, "Theirs")
    page.goto(page.url.replace("/transcript", "/changes"))


# For each action: what it needs, the way to its button, and the button.
WAYS = {
    "save": (after(), ticking("session"), "Save…"),
    "private": (after(), ticking("session"), "Keep private…"),
    "load": (after("save"), ticking("export"), "Load…"),
    "push": (after("save"), ticking("export"), "Push…"),
    "retract": (after("save", "push"), ticking("export"), "Retract…"),
    "redact": (with_a_raw_export, opening("Theirs"), "Redact…"),
    "recipients": (with_a_new_recipient, saving, "Confirm the recipients…"),
    "archive": (after(), ticking("session"), "Archive…"),
    "unarchive": (after("archive"), ticking("session", "Archived"), "Unarchive…"),
    "delete": (after(), ticking("session"), "Delete…"),
    "purge": (after(), ticking("session"), "Purge…"),
    "restore": (after("delete -y"), ticking("session", "Trash"), "Restore…"),
    "rollback": (after(), opening("Changes"), "Roll back…"),
    "undo": (after("rollback -y"), opening("Changes"), "Undo the rollback…"),
    "apply": (fetched_from_a_teammate, opening("Theirs", "Changes"), "Apply…"),
    "recover": (after("rollback -y"), opening("Recover files"), "Bring back…"),
    "continue": (half_rolled_back, opening(), "Finish the rollback…"),
    "abort": (half_rolled_back, opening(), "Reverse the rollback…"),
    "rewind": (after(), opening(TITLE), "Rewind to here…"),
    "fetch": (with_a_teammates_change, opening(), "Fetch…"),
    "install": (with_an_untracked_session, asking_for_changes, "Install…"),
    "key": (sealed_for_another, opening("Sealed session"), "List my key…"),
    "prune": (after("rollback -y"), opening("Recover files"), "Destroy the copies…"),
}


def everything(repo):
    """Each file of the clone, its owner's home and its remote, with the time it was written."""
    paths = (path for path in repo.root.parent.rglob("*") if path.is_file() and ".cache" not in path.parts)
    lasting = (path for path in paths if not path.name.endswith(("lock", "-shm", "-wal")))
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in lasting}


def test_every_action_that_changes_something_has_a_way_here():
    assert {*WAYS, "open"} == {*actions.ACTIONS}


@pytest.mark.parametrize("action", WAYS)
def test_an_action_runs_once_through_a_reload_going_back_and_other_tabs(author, open_page, action):
    prepare, reach, button = WAYS[action]
    prepare(author, worked(author, {"a": "1\n"}, {"b": "2\n"}))
    page = open_page(java_script_enabled=False)  # Else Home would keep itself up to date.
    before_asking = twin_of(page)
    for tab in (page, before_asking):
        reach(tab)
    press(page, button)
    on_the_plan, planned = twin_of(page), everything(author)

    confirm(page)

    expect(page.locator("[role=alert], [data-confirm]")).to_have_count(0)
    result, done = page.locator(".decision, .results").all_inner_texts(), everything(author)
    assert done != planned
    for tab, repeat in (
        (page, page.reload),
        (page, page.go_back),
        (on_the_plan, lambda: confirm(on_the_plan)),
        (before_asking, lambda: press(before_asking, button)),
    ):
        repeat()
        assert tab.locator(".decision, .results").all_inner_texts() == result
    expect_text(before_asking, "This was done earlier")
    assert everything(author) == done


def test_an_old_confirmation_does_not_delete_a_restored_session(repo, open_page):
    log, page = repo.session(), open_page()
    act_on(page, [TITLE], "Delete…")
    twin = twin_of(page)
    confirm(page)
    repo.dsh("restore", log.id)

    page.reload()
    confirm(twin)

    expect_heading(twin, "Deleted 1 session")
    assert log.id in stored_logs(repo.home)


def test_the_same_action_can_be_asked_for_again_on_purpose(repo, open_page):
    repo.session()
    repo.dsh("save")
    page = open_page()
    for _ in range(2):
        page.locator("[name=export]").check()
        press(page, "Load…")
        confirm(page)
        click(page, "Back")

    assert len(stored_logs(repo.home)) == 3


@pytest.mark.parametrize("grows", ["conversation", "subagent", "journal"])
def test_what_the_preview_did_not_show_is_not_saved(repo, open_page, grows):
    log = worked(repo, {"README": "seen\n"})
    (child := log.child().user("Look")).store(repo.home)
    page = open_page()
    click(page, TITLE)
    if grows == "journal":
        repo.agent(log.id, writes={"README": "Unseen\n"})
        log.add("turn/start", {"turn": 2}).store(repo.home)
    else:
        (log if grows == "conversation" else child).user("Unseen").store(repo.home)

    press(page, "Save")

    expect_text(page, f"“{TITLE}” has changed since you previewed it")
    assert repo.exports() == []
    click(page, "Preview it again")
    if grows == "subagent":
        follow(page, page.locator(".of-subagents a"))
    expect_text(page, "Unseen")
    press(page, "Save")
    expect_heading(page, "Saved 1 session")


def test_a_save_from_home_is_bound_to_its_plan_too(repo, open_page):
    log, page = repo.session(), open_page()
    act_on(page, [TITLE], "Save…")
    log.user("Unseen").store(repo.home)

    confirm(page)

    expect_heading(page, "That did not work")
    assert repo.exports() == []


def test_a_plan_that_has_gone_stale_is_refused_and_can_be_made_again(repo, open_page):
    repo.agent("script", writes={"a": "1", "b": "1"})
    page = open_page()
    click(page, "script")
    tick(page, "a")
    press(page, "Roll back…")
    expect(page.locator(".steps li > code")).to_have_text(["a"])

    repo.agent("script", writes={"a": "2"})
    confirm(page)

    expect(page.get_by_role("alert")).to_contain_text("changed after this was planned")
    assert repo.read("a") == "2"
    press(page, "Plan it again…")
    confirm(page)
    assert not repo.exists("a") and repo.exists("b")


def test_the_token_for_the_browsers_command_line_admits_once(repo):
    client = app.create_alone(Project.at(repo.root), "lasting", "single").test_client(use_cookies=False)

    answers = [client.get(f"http://localhost:8377/?token={token}") for token in ("single", "lasting") * 2]

    assert [answer.status_code for answer in answers] == [302, 302, 401, 302]


def test_a_plan_to_load_is_void_once_the_export_has_been_loaded_another_way(repo, open_page):
    log = repo.session()
    repo.dsh("save")
    page = open_page()
    page.locator("[name=export]").check()
    press(page, "Load…")
    repo.dsh("load", log.id)

    confirm(page)

    expect_text(page, "has changed since you previewed it, so nothing was done")
    assert len(stored_logs(repo.home)) == 2


def test_a_plans_link_shows_what_that_plan_shares(repo, open_page):
    repo.write({".git/info/exclude": "notes\n", "notes": "private words"})
    repo.session().tool("read", {"file_path": "notes"}, "private words").store(repo.home)
    page = open_page()
    click(page, TITLE)
    assert "private words" not in page.content()
    repo.write({".git/info/exclude": ""})
    page.go_back()
    act_on(page, [TITLE], "Save…")

    click(page, "Read what it shares")

    expect_text(page, "private words")


@pytest.mark.parametrize(
    "change", ["git add new", "git remote add other ../origin.git; git config dsh.remote other"]
)
def test_a_push_is_bound_to_its_journal_and_its_remote(author, open_page, change):
    log = worked(author, {"new": "not shown\n"})
    author.dsh("save")
    page = open_page()
    page.locator("[name=export]").check()
    press(page, "Push…")
    author.sh(change)

    confirm(page)

    expect_heading(page, "That did not work")
    assert log.id not in author.git("ls-remote", "origin")
