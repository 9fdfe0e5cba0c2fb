"""The instructions and skills that the host puts into a session, some of which are a person's own."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from dsh_git.eventlog import Log
from dsh_git.host import formats, notes
from dsh_git.jsontext import Json, Object, dig, objects

_SKILL = re.compile(
    r'<skill_content name="([^"\n]*)">(?:\n<skill_resources>\nBase directory for this skill: (.*))?'
)
_MARKERS = (b'"agent-instructions"', b'"skill-catalog"', b"<skill_content name=")


@dataclass
class Withheld:
    """`names` are the files and skills, and `texts` what stood in the log."""

    names: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list, repr=False)


def withhold(logs: Sequence[Log], directory: str, tracked: Collection[str]) -> Withheld:
    """Put a note in the place of those that Git does not track. The session ran in `directory`."""
    cwd = str(logs[0].header.get("cwd", "")).replace("\\", "/")
    editor = _Editor(cwd.removesuffix(f"/{directory}"), tracked)
    for log in logs:
        editor.format = log.format
        for marker in _MARKERS:
            log.events.edit(marker, editor.edit)
    return editor.withheld


class _Editor:
    def __init__(self, root: str, tracked: Collection[str]) -> None:
        self._root, self._tracked, self.withheld = root, tracked, Withheld()
        self.format = 0
        skills = (re.search(r"(?:^|/)skills/([^/]+?)(?:/SKILL)?\.md$", path) for path in tracked)
        self._skills = {skill[1] for skill in skills if skill}

    def edit(self, event: Object) -> None:
        data = event["data"]
        if event["type"] in ("user/message", "agent/inbox/spliced"):
            for message in objects([data, *objects(dig(data, "inserted"))]):
                self._edit_message(message)
        elif event["type"] == "tool/result":
            self._edit_skills(dig(data, "message", "content"))

    def _edit_message(self, message: Object) -> None:
        source = dig(message, "source")
        names = set()
        if dig(source, "kind") == "agent-instructions":
            paths = {str(change.get("path")) for change in objects(source.get("changes"))} or {"instructions"}
            names = {path for path in paths if path not in self._tracked}
        elif dig(source, "kind") == "skill-catalog":
            names = {str(entry.get("name")) for entry in objects(source.get("entries"))} - self._skills
        elif dig(source, "kind") != "user":
            self._edit_skills(message.get("content"))
        # It goes whole, since a file's own text could fake the start of the next one's. Without its
        # source, the loader's host gives its own instructions and the project's afresh.
        if names:
            self.withheld.names |= names
            self.withheld.texts += [str(block.get("text")) for block in objects(message.get("content"))]
            message.update(
                content=[{"type": "text", "text": notes.INSTRUCTIONS}], source=formats.own_source(self.format)
            )

    def _edit_skills(self, content: Json) -> None:
        for block in objects(content):
            self._edit_skills(block.get("content"))
            if isinstance(text := block.get("text"), str) and (skill := _SKILL.match(text)):
                folder = (skill[2] or "").replace("\\", "/").removeprefix(f"{self._root}/")
                if (
                    not any(
                        posixpath.join(folder, file) in self._tracked
                        for file in ("SKILL.md", f"{skill[1]}.md")
                    )
                    or not folder
                ):
                    self.withheld.names.add(skill[1])
                    self.withheld.texts.append(text)
                    block["text"] = notes.INSTRUCTIONS
