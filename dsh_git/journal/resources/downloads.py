"""Files that `curl` or `wget` fetched."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from dsh_git import shell
from dsh_git.journal.resources.base import CallFacts, Resource
from dsh_git.journal.resources.paths import net_change
from dsh_git.journal.states import File, LargeFile
from dsh_git.messages import Reason

_URL = re.compile(r"([a-z]{3,5}://)(?:[^/]*@)?([^?#]*).*", re.DOTALL)
_NOWHERE = ("/dev/null", os.devnull)  # On Windows too, the shell's reader gives the first for `$null`.
# For each program: the options that name the target, and those that name its directory.
_OPTIONS = {
    "curl": (r"--output|-[a-zA-Z]*o", r"--output-dir"),
    "wget": (r"--output-document|-[a-zA-Z]*O", r"--directory-prefix|-[a-zA-Z]*P"),
}


@dataclass(frozen=True)
class Download(Resource):
    """A file that a call fetched, with its address."""

    class Details(Resource.Details, frozen=True):
        url: str = ""
        size: int | None = None
        sha256: str | None = None

    KINDS = ("download",)
    SHARED_DETAILS = ("url", "size")
    IS_IN_FILES = True

    details: Details

    @classmethod
    def recognise(cls, scanned: list[Resource], call: CallFacts) -> list[Resource]:
        if "://" not in call.script.text:
            return scanned
        urls = dict(_targets(call.script, call.cwd))

        def as_download(resource: Resource) -> Resource:
            path = call.root / resource.name
            change = resource.change
            if path not in urls or not change or not isinstance(change.after, File | LargeFile):
                return resource
            digest = None
            if isinstance(change.after, File) and path.is_file():
                with open(path, "rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
            details = cls.Details(url=call.mask(urls[path]), size=change.after.size, sha256=digest)
            return cls("download", resource.name, resource.action, resource.owner, change, details)

        return [as_download(resource) for resource in scanned]

    def remarks(self) -> list[Reason]:
        return [Reason("downloaded-from", url=self.details.url)]

    def net_effect_since(self, first: Resource) -> Resource:
        return net_change(first, self)


def _option(words: list[str], spelling: str) -> str | None:
    """Return the value of the first option that matches `spelling`, be it attached or the next word."""
    for word, following in zip(words, [*words[1:], None], strict=True):
        if re.fullmatch(spelling, word):
            return following
        if attached := re.fullmatch(f"(?:{spelling})=(.+)|-{spelling[-1]}(.+)", word):
            return attached[1] or attached[2]
    return None


def _targets(script: shell.Script, cwd: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file that a script would download, with its URL."""
    for command in shell.read(script, str(cwd)):
        words = command.texts
        program = command.program
        if program not in _OPTIONS:
            continue
        target_option, directory_option = _OPTIONS[program]
        named = _option(words, target_option)
        if named == "-":  # It goes to standard output.
            named = None
        directory = _option(words, directory_option) or ""
        output = next((word.text for word in command.outputs if word.text not in _NOWHERE), None)
        for url in filter(None, map(_URL.fullmatch, words)):
            # A query is dropped whole: a signed URL carries its credential there.
            scheme, address = url.groups()
            target = named or output or unquote(address.rpartition("/")[2])
            path = os.path.normpath(Path(command.directory.text, directory, target))
            yield Path(path), scheme + address
