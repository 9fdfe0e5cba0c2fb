"""demo: the whole story, through the real commands, in a temporary folder."""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from dsh_git import git, line_ends, shipped
from dsh_git.cli import options, output, web
from dsh_git.cli.output import say
from dsh_git.errors import DshGitError
from dsh_git.host import LogStore, sample
from dsh_git.jsontext import Object
from dsh_git.messages import _
from dsh_git.project import Project

_SESSION = "session-0d5e55a1-7c3b-4e0f-9b1d-5e6a4f2a9c1e"
_CLIENT = """import urllib.request

TIMEOUT = 5


def fetch(url):
    return urllib.request.urlopen(url, timeout=TIMEOUT).read()


def describe():
    return "A tiny client"
"""
_RETRY = """    for _ in range(3):
        try:
            return urllib.request.urlopen(url, timeout=TIMEOUT).read()
        except TimeoutError:
            continue
    raise TimeoutError(url)
"""
_AGENT = f"""import sys
from pathlib import Path

if sys.argv[1] == "retry":
    lines = Path("client.py").read_text().splitlines(keepends=True)
    Path("client.py").write_text("".join([*lines[:6], {_RETRY!r}, *lines[7:]]))
else:
    Path("test_client.py").write_text("import client\\n\\nassert client.TIMEOUT == 5\\n")
"""


def _command_line(words: tuple[str, ...]) -> list[str]:
    """Return what to start for words as a person would type them."""
    if words[:2] == ("git", "dsh"):
        command = [*shipped.python_command(), "-m", "dsh_git", *words[2:]]
    elif words[0] == "git":
        command = [git.command.program(), *words[1:]]
    else:
        command = list(words)
    return [sys.executable if word == "python" else word for word in command]


class _Story:
    """The demo's folder, and the steps that have been shown so far."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.steps: list[Object] = []

    def tell(self, heading: str) -> None:
        say(f"\n# {heading}")

    def run(self, person: str, *words: str, status: int = 0, quietly: bool = False) -> None:
        """Run a command in a person's clone, which must exit with `status`, and show it."""
        clone = self.folder / person
        result = subprocess.run(
            _command_line(words),
            cwd=clone if clone.exists() else self.folder,
            env=git.environment(None, self.environment(person)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        printed = line_ends.to_lf(result.stdout.decode(errors="replace")).rstrip()
        if result.returncode != status:
            raise DshGitError(
                "demo-failed", command=shlex.join(words), status=result.returncode, output=printed
            )
        if not quietly:
            self.steps.append(
                {"person": person, "command": shlex.join(words), "status": status, "output": printed}
            )
            say(f"{person}$ {shlex.join(words)}\n{printed}".rstrip())
            sys.stdout.flush()

    def environment(self, person: str) -> dict[str, str]:
        settings = {"DSH_HOME": str(self.folder / f"{person}-dsh"), "DSH_SESSION_ID": ""}
        settings |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            settings |= {f"GIT_{role}_NAME": person, f"GIT_{role}_EMAIL": f"{person}@example.com"}
        return settings

    def git(self, person: str, *words: str) -> None:
        self.run(person, "git", *words, quietly=True)


def _work(story: _Story, token: str) -> None:
    author = story.folder / "author"
    story.git("author", "init", "--bare", "--initial-branch=main", "origin.git")
    story.git("author", "clone", "origin.git", "author")
    story.git("author", "symbolic-ref", "HEAD", "refs/heads/main")
    (author / "client.py").write_text(_CLIENT)
    (story.folder / "agent.py").write_text(_AGENT)
    story.git("author", "add", ".")
    story.git("author", "commit", "-m", "Add a client")
    story.git("author", "push", "--set-upstream", "origin", "main")
    story.tell(
        _("An author turns dsh-git on. A script stands in for the agent; DSH's own calls need no `track`.")
    )
    story.run("author", "git", "dsh", "install", "--auto", "--no-host")
    for task in ("retry", "test"):
        story.run("author", "git", "dsh", "track", _SESSION, "--", "python", "../agent.py", task)
    exchanges = [
        sample.Exchange(
            f"Requests time out now and then. Add retries. You can test with {token}",
            "A bounded retry around the request is enough here.",
            f"GITHUB_TOKEN={token} python ../agent.py retry",
            "Updated client.py",
            "`fetch` now tries **three times** before it gives "
            f"up:\n\n```python\ndef fetch(url):\n{_RETRY}```",
        ),
        sample.Exchange(
            "Add a test too.",
            "One small check will do.",
            "python ../agent.py test",
            "",
            "Added `test_client.py`.",
        ),
    ]
    log = sample.log(_SESSION, author, "Retry requests that time out", exchanges)
    LogStore(story.folder / "author-dsh").publish([log], None)


def _share(story: _Story, token: str) -> None:
    story.tell(_("The author commits and pushes as always. The session goes too, without the pasted token."))
    story.git("author", "add", ".")
    story.git("author", "commit", "-m", "Retry requests")
    story.run("author", "git", "push", "--quiet")
    story.tell(_("A teammate clones the project, and loads the session into their own DSH."))
    story.git("teammate", "clone", "origin.git", "teammate")
    story.run("teammate", "git", "dsh", "load")
    story.tell(_("A session can be a file too. One that holds the token is rejected, here as in CI."))
    story.run("author", "git", "dsh", "save", quietly=True)
    export = next((story.folder / "author" / ".dsh-sessions").glob("*.json"))
    leaky = export.with_name("leaky.json")
    with_token = export.read_text(encoding="utf-8").replace("Add a test too.", f"Use {token}")
    leaky.write_text(with_token, encoding="utf-8")
    story.run("author", "git", "dsh", "check", status=1)
    leaky.unlink()


def _undo(story: _Story) -> None:
    story.tell(_("The author edits the same file by hand, then rolls the session back. The hand edit stays."))
    client = story.folder / "author" / "client.py"
    client.write_text(client.read_text().replace("A tiny client", "A tiny client, edited by hand"))
    story.run("author", "git", "dsh", "rollback", _SESSION[-8:], "--yes")
    story.run("author", "git", "--no-pager", "diff")


@options.command("demo", "", "--web")
@click.option("--web", "in_browser", is_flag=True, help="Then open the demo's data in a browser.")
@click.option("--no-open", is_flag=True, help="With --web, only print the address.")
def demo_command(in_browser: bool, no_open: bool) -> None:
    """Play the whole story in a temporary folder.

    It runs the real commands, needs no DSH and no network, and touches nothing of yours.
    """
    with tempfile.TemporaryDirectory(prefix="dsh-git-demo-", ignore_cleanup_errors=True) as folder:
        story = _Story(Path(folder).resolve())
        token = "ghp_" + secrets.token_hex(18)
        _work(story, token)
        _share(story, token)
        _undo(story)
        if not in_browser:
            output.document({"steps": story.steps})
            return say(
                "\n" + _("That was all temporary. To start, run `git dsh install` in your own repository.")
            )
        story.run("author", "git", "dsh", "rollback", "--undo", "--yes", quietly=True)
        os.environ.update(story.environment("author"))
        say()
        return web.serve(Project.at(story.folder / "author"), 0, open_browser=not no_open)
