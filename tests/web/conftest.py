import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import require

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=_QUIET)


@pytest.fixture
def url(repo):
    command = ["git-dsh", "web", "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture
def open_page(browser, url):
    """Any script error, policy violation, dialog or outside request fails the test."""
    faults = []

    def open_with(locale="en-US", **options):
        page = browser.new_context(locale=locale, **options).new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(url.partition("?")[0]) or faults.append(sent.url))
        page.goto(url)
        return page

    yield open_with
    for context in browser.contexts:
        context.close()
    assert faults == []
