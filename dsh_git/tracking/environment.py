"""Environment variables that a call set or unset, in the host's process or in a tool's shell."""

import re
from collections.abc import Callable, Iterator

from dsh_git.jsontext import Json
from dsh_git.tracking import shell
from dsh_git.tracking.journal import Resource
from dsh_git.tracking.resources import Observation

# The real earlier values, by fingerprint. They are kept only in memory, where they can be restored from.
remembered: dict[str, str] = {}


class EnvironmentTracker:
    def __init__(self, fingerprint: Callable[[str], str]) -> None:
        self._fingerprint = fingerprint

    def _remember(self, value: str) -> str:
        remembered[mark := self._fingerprint(value)] = value
        return mark

    def before(self, seen: Observation) -> Json:
        return {name: self._remember(value) for name, value in seen.host_environment.items()}

    def after(self, seen: Observation, memo: Json) -> list[Resource]:
        now = self.before(seen)
        resources = [
            self._resource(
                seen, name, remembered.get(memo.get(name, "")), seen.host_environment.get(name), "host"
            )
            for name in sorted({*memo, *now})
            if memo.get(name) != now.get(name)
        ]
        for name, value in _shell_changes(seen.command):
            resources.append(self._resource(seen, name, seen.host_environment.get(name), value, "shell"))
        return resources

    def _resource(
        self, seen: Observation, name: str, before: str | None, after: str | None, scope: str
    ) -> Resource:
        def shown(value: str | None) -> str | None:
            if value is None:
                return None
            is_secret_like = re.search(r"(?i)key|token|secret|pass|pwd|auth|cred|cookie", name)
            is_safe = not is_secret_like and seen.mask(f"{name}={value}") == f"{name}={value}"
            return value if is_safe else self._fingerprint(value)

        details = {"scope": scope, "before": shown(before), "after": shown(after)}
        return Resource(
            "environment", name, "unset" if after is None else "set", "session_configured", None, details
        )


def _shell_changes(command: str) -> Iterator[tuple[str, str | None]]:
    if "export" not in command and "unset" not in command:
        return
    for simple in shell.commands(command):
        for word in simple.words[1:] if simple.words[:1] in (["export"], ["unset"]) else ():
            name, is_assigned, value = word.partition("=")
            if name.isidentifier() and (is_assigned or simple.words[0] == "unset"):
                yield name, value if is_assigned else None
