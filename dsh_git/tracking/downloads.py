"""Recognising which new files `curl` and `wget` fetched."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from dsh_git.tracking import shell
from dsh_git.tracking.journal import Resource
from dsh_git.tracking.resources import Observation

_URL = re.compile(r"([a-z]{3,5}://)(?:[^/]*@)?([^?#]*).*", re.DOTALL)
# For each program: the options that name the target, and those that name its directory.
_OPTIONS = {
    "curl": (r"--output|-[a-zA-Z]*o", r"--output-dir"),
    "wget": (r"--output-document|-[a-zA-Z]*O", r"--directory-prefix|-[a-zA-Z]*P"),
}


def _option(words: list[str], spelling: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        if re.fullmatch(spelling, word):
            return following
        if attached := re.fullmatch(f"(?:{spelling})=(.+)|-{spelling[-1]}(.+)", word):
            return attached[1] or attached[2]
    return None


def _targets(command: str, cwd: Path) -> Iterator[tuple[Path, str]]:
    for simple in shell.commands(command):
        words = simple.words[1:] if simple.words[:1] in (["sudo"], ["command"], ["nohup"]) else simple.words
        program = os.path.basename(words[0]) if words else ""
        if program == "cd" and len(words) == 2:
            cwd /= words[1]
        if program not in _OPTIONS:
            continue
        named, directory = (_option(words, spelling) for spelling in _OPTIONS[program])
        for url in filter(None, map(_URL.fullmatch, words)):
            # A query is dropped whole: a signed URL carries its credential there.
            target = (named if named != "-" else None) or simple.output or unquote(url[2].rpartition("/")[2])
            yield Path(os.path.normpath(cwd / (directory or "") / target)), url[1] + url[2]


def recognise(resources: list[Resource], seen: Observation) -> list[Resource]:
    """The same resources, with those that the command downloaded marked as such."""
    if not resources or not any(program in seen.command for program in _OPTIONS):
        return resources
    urls = dict(_targets(seen.command, seen.cwd))

    def mark(resource: Resource) -> Resource:
        path = seen.root / resource.name
        if path not in urls or not resource.change or not path.is_file() or path.is_symlink():
            return resource
        details = {"url": seen.mask(urls[path]), "size": resource.change.after.size}
        if resource.change.after.is_stored:
            with open(path, "rb") as file:
                details["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        return replace(resource, type="download", details=details)

    return [mark(resource) for resource in resources]
