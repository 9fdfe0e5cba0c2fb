"""DSH's own web page in a browser, and what a person does there."""

import re

from playwright.sync_api import expect

from tests.support.node_host import Web

# With loopback alone, Chromium says that it is offline, and DSH then never connects.
_ONLINE = "Object.defineProperty(Navigator.prototype, 'onLine', {get: () => true})"


def start_host(release, clone, model):
    patch = clone.home / "cordis.patch.yml"
    if release.format < 4 and "session-title-llm" not in patch.read_text(
        encoding="utf-8"
    ):  # Those wheels lack it.
        patch.write_text(
            patch.read_text(encoding="utf-8") + "- {id: session-title-llm, disabled: true}\n",
            encoding="utf-8",
        )
    return Web(release, clone, model, mode="workspace-write")


class DshPage:
    def __init__(self, browser, host, clone):
        self.host = host
        self.clone = clone
        # Playwright's own colour scheme would pin a frame to light.
        options = {"viewport": {"width": 1280, "height": 800}, "locale": "en-US", "color_scheme": "null"}
        self.page = browser.new_context(**options).new_page()
        self.page.set_default_timeout(45_000)
        self.page.add_init_script(_ONLINE)
        self.faults = []
        self.page.context.on("weberror", lambda failure: self.faults.append(failure.error))
        self.page.on("dialog", self.faults.append)
        self.page.goto(host.address)
        self.page.get_by_role("button", name="Continue").click()
        self.dialog = self.page.frame_locator("dialog.dsh-git-dialog iframe")
        self.composer = self.page.locator("[contenteditable=true]").last

    def new_session(self, folder=None):
        folder = folder or self.clone.root
        self.host.call("workspace/create", request={"path": str(folder)})
        self.page.get_by_role("treeitem", name=folder.name).first.hover()
        self.page.get_by_role("button", name=f"New session in {folder.name}").click()
        # DSH replaces the composer once the session is ready, with no sign of it, and drops what was typed.
        self.page.wait_for_timeout(3000)

    def say(self, text, answer):
        self.composer.click()
        self.page.keyboard.insert_text(text)
        self.send(answer)

    def send(self, answer):
        self.page.get_by_role("button", name="Send message").click()
        expect(self.page.get_by_text(answer).first).to_be_visible()

    def settings(self):
        menu = self.page.get_by_role("button", name=re.compile("^(Account menu|Settings|账[号户]菜单|设置)$"))
        is_nested = menu.inner_text() not in ("Settings", "设置")
        menu.click()
        if is_nested:
            self.page.get_by_role("menuitem", name=re.compile("Settings|设置")).click()
        return self.page.get_by_role("dialog")

    def our_settings(self):
        self.settings().get_by_role("button", name="Session Git").click()
        return self.page.frame_locator("iframe[data-place=settings]")

    def home(self):
        """The sidebar's panel, or on a release that has none, the section in Settings."""
        entry = self.page.get_by_role("button", name="Session Git")
        if not entry.count():
            return self.our_settings()
        entry.click()
        return self.page.frame_locator("iframe[data-place=panel]")

    def tab(self):
        self.page.get_by_role("tab", name="Changes").click()
        return self.page.frame_locator("iframe[data-place=tab]")

    def from_menu(self, title, item):
        row = self.page.get_by_role("treeitem", name=title).last
        row.hover()
        row.get_by_role("button", name=re.compile("actions|操作", re.IGNORECASE)).click()
        self.page.get_by_role("menuitem", name=item).click()
        return self.dialog

    def rewind_button(self, answer, label):
        self.page.get_by_text(answer).first.hover()
        self.page.get_by_role("button", name=label).first.click()
        return self.dialog


def press(frame, label):
    frame.get_by_role("button", name=label, exact=True).first.click()


def confirm(frame, heading):
    frame.locator("[data-confirm]").click()
    expect(frame.get_by_role("status").locator("h1")).to_have_text(heading)
