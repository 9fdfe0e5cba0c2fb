"""Pictures of every place inside DSH, in both languages and themes. The README's is `rewind-en-light.png`.

DSH_GIT_TEST_NODE=/path/to/node24 python -m tests.bench.screenshots FOLDER
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import node_host
from tests.support.clones import Clone
from tests.support.hosts import releases
from tests.support.model import Model, Reply, bash, call
from tests.support.secrets import token
from tests.web.conftest import QUIET
from tests.web.dsh_page import DshPage, start_host

TITLE = "Make requests time out"
CLIENT = "import urllib.request\n\n\ndef fetch(url):\n    return urllib.request.urlopen(url).read()\n"
SCRIPT = {
    "time out": [
        bash("sed -i 's/urlopen(url)/urlopen(url, timeout=5)/' client.py"),
        Reply("`fetch` now gives up after five seconds."),
    ],
    "cache": [
        bash("sed -i 's/^def fetch/@cached\\ndef fetch/' client.py; echo 'cached = id' > cache.py"),
        call("session_git_save"),
        Reply("Responses are now cached, and the session is saved."),
    ],
}
WORDS = {
    "en": ("Chat", "Changes", "Session Git", "Rewind to here", "Share…", "Delete…"),
    "zh": ("对话", "改动", "会话 Git", "回退到这里", "分享…", "删除…"),
}


def project(folder):
    author = Clone(folder / "client", "ann")
    author.sh("git init -q; git init -q --bare ../origin.git; git remote add origin $PWD/../origin.git")
    author.commit({"client.py": CLIENT})
    author.git("push", "-qu", "origin", "main")
    teammate = author.clone_as("bob")
    teammate.dsh("push", "--save", teammate.session(title="Move the parser to a package").id, "--yes")
    author.dsh("install", "--auto")
    author.dsh("fetch")
    return author


def visit(dsh, language, shoot):
    page = dsh.page
    chat, changes, name, rewind, share, delete = WORDS[language]
    page.get_by_role("tab", name=chat).click()
    shoot("chat")
    dsh.rewind_button("five seconds", rewind).locator("[data-confirm]").wait_for()
    shoot("rewind")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name=changes).click()
    page.frame_locator("iframe").get_by_text("cache.py").first.wait_for()
    shoot("tab")
    for picture, item in (("share", share), ("delete", delete)):
        dsh.from_menu(TITLE, item).locator("h1").first.wait_for()
        shoot(picture)
        page.keyboard.press("Escape")
    page.get_by_role("button", name=name).click()
    page.frame_locator("iframe").locator(".views").first.wait_for()
    shoot("panel")
    dsh.settings().get_by_role("button", name=name).click()
    page.frame_locator("iframe[data-place=settings]").locator(".views").first.wait_for()
    shoot("settings")
    page.keyboard.press("Escape")
    page.get_by_role("treeitem", name=TITLE).last.click()


def main(pictures):
    with tempfile.TemporaryDirectory() as scratch, Model() as model, sync_playwright() as playwright:
        os.environ.setdefault("KF_RULE_CACHE_DIR", str(Path(scratch, "rules")))
        clone = project(Path(scratch))
        release = node_host.unpacked(releases()[-1], pictures / "host")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        model.script = SCRIPT
        model.title = TITLE
        with start_host(release, clone, model) as host:
            dsh = DshPage(browser, host, clone)
            dsh.new_session()
            dsh.say(f"Requests hang. Make them time out. You can test with {token()}", "five seconds")
            dsh.say("Add a cache as well, and save this session", "is saved")
            for language, theme in (("en", "light"), ("en", "dark"), ("zh", "dark"), ("zh", "light")):
                settings = dsh.settings()
                if (language, theme) == ("en", "dark"):
                    settings.get_by_role("button", name="Dark").click()
                elif (language, theme) == ("zh", "dark"):
                    settings.get_by_role("button", name="English").click()
                    dsh.page.get_by_role("menuitem", name="中文").click()
                elif (language, theme) == ("zh", "light"):
                    settings.get_by_role("button", name="浅色").click()
                dsh.page.keyboard.press("Escape")

                def shoot(place, suffix=f"{language}-{theme}"):
                    dsh.page.wait_for_timeout(500)
                    dsh.page.screenshot(path=pictures / f"{place}-{suffix}.png")

                visit(dsh, language, shoot)
        model.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
