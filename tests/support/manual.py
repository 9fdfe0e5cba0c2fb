"""Plays the manual's `console` blocks with real Git and the real host.

In a block, `author$ COMMAND` is a command in that person's clone, and `author in DSH> PROMPT` is one turn of
their newest session. A page's blocks are one story. After changing what a command prints, or a block:
python -m tests.support.manual [PAGE...]
"""

import os
import re
import sys
import sysconfig
import tempfile
from pathlib import Path

from tests.support.clones import Clone
from tests.support.hosts import Acp, releases
from tests.support.logs import stored_logs
from tests.support.model import Model, Reply, call
from tests.support.secrets import token

PROJECT = Path(__file__).parents[2]
PAGES = [
    page
    for page in sorted([*PROJECT.glob("README*.md"), *PROJECT.glob("docs/*.md")])
    if "```console" in page.read_text(encoding="utf-8")
]
_STEP = re.compile(r"(?m)^(author|teammate)(\$| in DSH>) (.*)\n((?:(?!\w+(?:\$| in DSH>) |```).*\n)*)")
_CLIENT = '''"""A tiny client."""

from urllib.request import urlopen


def fetch(url):
    return urlopen(url).read()
'''
_RETRY = """    for attempts_left in (2, 1, 0):
        try:
            return urlopen(url).read()
        except TimeoutError:
            if not attempts_left:
                raise
"""
_TEST = "from client import fetch\n\nassert fetch('data:,hello') == b'hello'\n"
# Where a page shows no prompt, its story begins after the walk-through's.
_EARLIER = """author$ git dsh install --auto
author in DSH> Retry failed requests
author in DSH> Add a test, using the token ghp_…
"""
_EARLIER_IN_CHINESE = """author$ git dsh install --auto
author in DSH> 重试失败的请求
author in DSH> 添加测试，使用令牌 ghp_…
"""
_VARYING = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9A-Za-z])[0-9a-f]{7,40}(?![0-9A-Za-z])"  # Ids.
    r"|\d{4}-\d\d-\d\d( \d\d:\d\d)?|\b[\d.]+ [KM]?i?B\b|(?<=:)\d{4,5}/\S*"  # Times, sizes and addresses.
)


def _replies(prompt, is_chinese):
    if re.match("Retry|重试", prompt):
        old = "    return urlopen(url).read()\n"
        return [
            call("read", file_path="client.py"),
            call("edit", file_path="client.py", old_string=old, new_string=_RETRY),
            Reply("fetch 现在最多尝试三次。" if is_chinese else "fetch now tries three times."),
        ]
    if re.match("Add a test|添加测试", prompt):
        return [
            call("write", file_path="test_client.py", content=_TEST),
            Reply("已添加 test_client.py。" if is_chinese else "I added test_client.py."),
        ]
    if prompt.startswith("Is "):
        return [Reply("I cannot tell from here.")]
    return [Reply("因为网络偶尔会超时。" if is_chinese else "Because the network times out now and then.")]


class Story:
    def __init__(self, folder, model, is_chinese):
        self._folder = folder
        self._model = model
        self._is_chinese = is_chinese
        author = Clone(folder / "app")
        author.git("init", "-q")
        author.commit({"client.py": _CLIENT}, "Add a client")
        author.git("init", "-q", "--bare", "../origin.git")
        author.git("remote", "add", "origin", folder / "origin.git")
        author.git("push", "-q", "-u", "origin", "main")
        self._people = {"author": author, "teammate": author.clone_as("teammate")}
        for person in self._people.values():
            with Acp(releases()[-1], person, model):
                pass  # Both have used DSH before.

    def play(self, text):
        """Return the text with what each step really printed."""
        return _STEP.sub(self._step, text)

    def _step(self, step):
        name, kind, words, _ = step.groups()
        person = self._people[name]
        real_words = words.replace("ghp_…", token())
        printed = self._command(person, real_words) if kind == "$" else self._turn(person, real_words)
        return f"{name}{kind} {words}\n" + "".join(f"{line.rstrip()}\n" for line in printed.splitlines())

    def _command(self, person, command):
        language = {"LANGUAGE": "zh_CN", "LC_ALL": "zh_CN.UTF-8"} if self._is_chinese else {}
        printed = person.sh(f"exec 2>&1; {command}", status=None, env=language).out
        homes = {"author-home": "author", "teammate-home": "teammate", "app": "author/app"}
        for place, shown in (homes | {"teammate": "teammate/app", "origin.git": "origin.git"}).items():
            printed = printed.replace(str(self._folder / place), f"/home/{shown}")
        return re.sub(r"(?m)^Preparing the secret scanner.*\n", "", printed)

    def _turn(self, person, prompt):
        replies = _replies(prompt, self._is_chinese)
        answer = replies[-1].text
        self._model.script = {"": replies}
        logs = stored_logs(person.home)
        with Acp(releases()[-1], person, self._model) as host:
            if logs:
                session = max(logs, key=lambda name: logs[name].stat().st_mtime)
                host.resume(session)
            else:
                session = host.new()
            host.prompt(session, prompt)
        return answer


def played(page, folder, model):
    """Return a page with the output that its commands give today."""
    text = page.read_text(encoding="utf-8")
    is_chinese = page.name.endswith(".zh.md")
    story = Story(folder, model, is_chinese)
    if not re.search(r"(?m)^author in DSH> ", text):
        story.play(_EARLIER_IN_CHINESE if is_chinese else _EARLIER)
    return story.play(text)


def without_what_varies(text):
    return [" ".join(_VARYING.sub("_", line).split()) for line in text.splitlines()]


def _rewrite(page):
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        text = played(page, Path(folder).resolve(), model)
    if without_what_varies(text) != without_what_varies(page.read_text(encoding="utf-8")):
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    scanner_cache = os.environ.get("KF_RULE_CACHE_DIR", f"{tempfile.gettempdir()}/dsh-git-scanner-rules")
    search_path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(PATH=search_path, LC_ALL="C.UTF-8", KF_RULE_CACHE_DIR=scanner_cache)
    for path in map(Path, sys.argv[1:] or PAGES):
        _rewrite(path)
