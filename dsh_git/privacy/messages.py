"""What the host and its plugins gave the model: instructions, skills, memories and other sessions."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from dsh_git.eventlog import Log
from dsh_git.host import formats, notes, sources
from dsh_git.jsontext import Json, Object, dig, objects
from dsh_git.privacy import contents
from dsh_git.privacy.passages import Passage

_SKILL = re.compile(
    r'<skill_content name="([^"\n]*)">(?:\n<skill_resources>\nBase directory for this skill: (.*))?'
)
_EVENTS = ("user/message", "agent/inbox/spliced")


@dataclass
class Given:
    """The private texts that the model was given.

    `names` are the files, skills and plugins, `texts` what stood there, and `passages` its lines.
    """

    names: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list, repr=False)
    passages: list[Passage] = field(default_factory=list, repr=False)


def withhold(logs: Sequence[Log], directory: str, tracked: Collection[str]) -> Given:
    """Put a note in the place of all that no tracked file gave. The session ran in `directory`."""
    cwd = str(logs[0].header.get("cwd", "")).replace("\\", "/")
    editor = _Editor(cwd.removesuffix(f"/{directory}"), tracked)
    for log in logs:
        editor.format = log.format
        editor.kept_ids = _replacing_ids(log)
        edited = {}
        for event in log.events.select(*_EVENTS):
            if editor.edit(event):
                edited[event["seq"]] = event
        log.events.replace(edited)
        log.events.edit(b"<skill_content name=", editor.edit_result)
    return editor.withheld


def _replacing_ids(log: Log) -> set[str]:
    """Return the messages that stand in for earlier ones. They sum up this session, whoever wrote them."""
    replacing = (
        event for event in log.events.select("user/message") if isinstance(event.get("surfaceOp"), dict)
    )
    return {str(dig(event, "data", "id")) for event in replacing}


def drop_command_output(log: Log) -> None:
    """Leave out what slash commands printed.

    One may print anything, other turns and sessions too, and the model never saw it.
    """
    emptied = {}
    for event in log.events.select("command/done"):
        if dig(event, "data", "text"):
            event["data"]["text"] = "[dsh-git left out this command's output]"
            emptied[event["seq"]] = event
    log.events.replace(emptied)


def drop_system_prompts(log: Log) -> None:
    """Empty the system prompts, since nothing tells the host's own words there from a plugin's.

    Each host writes its own.
    """
    emptied = {}
    for event in log.events.select("system/message", "request/header"):
        message = dig(event, "data", "message")
        header = dig(event, "data", "header")
        if isinstance(message, dict) and message.get("content"):
            message["content"] = []
            emptied[event["seq"]] = event
        elif isinstance(header, dict) and header.pop("system", None):
            emptied[event["seq"]] = event
    log.events.replace(emptied)


class _Editor:
    """The editor of a session's messages. `format` and `kept_ids` are those of the present log."""

    def __init__(self, root: str, tracked: Collection[str]) -> None:
        self._root = root
        self._tracked = tracked
        self.withheld = Given()
        self.format = 0
        self.kept_ids: set[str] = set()
        skills = (re.search(r"(?:^|/)skills/([^/]+?)(?:/SKILL)?\.md$", path) for path in tracked)
        self._skills = {skill[1] for skill in skills if skill}

    def edit(self, event: Object) -> bool:
        """Withhold the private messages in an event, and tell whether it has changed."""
        count = len(self.withheld.texts)
        for message in objects([event["data"], *objects(dig(event, "data", "inserted"))]):
            if "content" in message:
                self._edit_message(message, event["time"])
        return len(self.withheld.texts) > count

    def edit_result(self, event: Object) -> None:
        """Withhold the private skills that a tool has loaded."""
        if event["type"] == "tool/result":
            self._edit_skills(dig(event, "data", "message", "content"), event["time"])

    def _withhold(self, parts: dict[str, str], texts: list[str], time: float) -> str:
        """Record private texts by their origins, so that quotations go too, and return the note for them."""
        self.withheld.names |= parts.keys()
        self.withheld.texts += texts or [""]
        for name, text in parts.items():
            self.withheld.passages += contents.passages_of_source(text, name, time)
        return notes.INSTRUCTIONS

    def _edit_message(self, message: Object, time: float) -> None:
        source = dig(message, "source")
        texts = [str(block.get("text", "")) for block in objects(message.get("content"))]
        kind = sources.name_of(source)
        if kind not in ("user", "agent-instructions", "skill-catalog") and any(map(_SKILL.match, texts)):
            self._edit_skills(message.get("content"), time)
        elif parts := self._private_parts(message, "\n".join(texts)):
            # It goes whole, since a file's own text could fake the start of the next one's. Without its
            # source, the loader's host gives its own instructions and the project's afresh.
            note = self._withhold(parts, texts, time)
            message.update(content=[{"type": "text", "text": note}], source=formats.own_source(self.format))

    def _private_parts(self, message: Object, text: str) -> dict[str, str]:
        """Return the private texts in a message, by the file, skill or plugin that each came from."""
        source = dig(message, "source")
        kind = sources.name_of(source)
        if kind == "agent-instructions":
            paths = {str(change.get("path")) for change in objects(source.get("changes"))} or {"instructions"}
            return {path: text for path in sorted(paths) if path not in self._tracked}
        if kind == "skill-catalog":
            skills = {
                str(one.get("name")): one.get("description", "") for one in objects(source.get("entries"))
            }
            return {name: str(about) for name, about in skills.items() if name not in self._skills}
        if str(message.get("id")) in self.kept_ids:
            return {}
        return sources.unknown_parts(source, text)

    def _edit_skills(self, content: Json, time: float) -> None:
        for block in objects(content):
            self._edit_skills(block.get("content"), time)
            text = block.get("text")
            skill = _SKILL.match(text) if isinstance(text, str) else None
            if skill and not self._is_tracked_skill(skill[1], skill[2] or ""):
                block["text"] = self._withhold({skill[1]: skill.string}, [skill.string], time)

    def _is_tracked_skill(self, name: str, directory: str) -> bool:
        folder = directory.replace("\\", "/").removeprefix(f"{self._root}/")
        paths = (posixpath.join(folder, file) for file in ("SKILL.md", f"{name}.md"))
        return bool(folder) and any(path in self._tracked for path in paths)
