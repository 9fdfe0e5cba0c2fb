import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=QUIET)


@pytest.fixture
def serve(repo):
    """Starts the server, and returns the address that it prints."""
    with ExitStack() as servers:

        def start():
            command = ["git-dsh", "web", "--no-open", "--port", "0"]
            server = subprocess.Popen(command, cwd=repo.root, env=repo.env, stdout=subprocess.PIPE, text=True)
            servers.enter_context(server)
            servers.callback(server.terminate)
            return server.stdout.readline().strip()

        yield start


@pytest.fixture
def open_page(browser, serve):
    """Any script error, policy violation, dialog, server error or outside request fails the test."""
    faults = []

    def open_with(locale="en-US", **options):
        url, context = serve(), browser.new_context(locale=locale, **options)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("dialog", faults.append)
        context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        context.on(
            "request", lambda sent: sent.url.startswith(url.partition("?")[0]) or faults.append(sent.url)
        )
        context.on("response", lambda answer: answer.status == 500 and faults.append(answer.url))
        (page := context.new_page()).goto(url)
        return page

    yield open_with
    for context in browser.contexts:
        context.close()
    assert faults == []
