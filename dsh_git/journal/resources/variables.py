"""Environment variables that a call set or unset, in the host's process or in a tool's shell."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from dsh_git import shell
from dsh_git.journal.resources.base import Aftermath, CallFacts, Resource
from dsh_git.jsontext import Json
from dsh_git.messages import Reason

Scope = Literal["host", "shell"]
_SECRET_LIKE = re.compile(r"(?i)key|token|secret|pass|pwd|auth|cred|cookie")

# Real values stay in the memory of the process that saw them: all of the host's by fingerprint, and
# those that a call changed by the variable's name and the value as the journal shows it.
_by_fingerprint: dict[str, str] = {}
_changed: dict[tuple[str, str | None], str | None] = {}


class VariableChange(msgspec.Struct):
    """A variable's passage from one value to another.

    A secret-like value stands as its fingerprint, and None for a variable that is not set.
    """

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Variable(Resource):
    """An environment variable that a call set or unset."""

    class Details(Resource.Details, frozen=True, omit_defaults=False):
        scope: Scope = "shell"
        before: str | None = None
        after: str | None = None

    KINDS = ("environment",)
    SHARED_DETAILS = ("scope",)

    details: Details

    @classmethod
    def note_start(cls, call: CallFacts) -> Json:
        marks = {name: _mark(call, value) for name, value in call.host_environment.items()}
        _by_fingerprint.update((marks[name], value) for name, value in call.host_environment.items())
        return marks

    @classmethod
    def find(cls, call: CallFacts, memo: Json) -> Sequence[Resource]:
        now = cls.note_start(call)
        variables = call.host_environment
        found = []
        for name in sorted({*memo, *now}):
            if memo.get(name) != now.get(name):
                before = _by_fingerprint.get(memo.get(name, ""))
                found.append(cls._of(call, name, before=before, after=variables.get(name), scope="host"))
        for name, value in _set_by(call.script):
            found.append(cls._of(call, name, before=variables.get(name), after=value, scope="shell"))
        return found

    @classmethod
    def _of(cls, call: CallFacts, name: str, before: str | None, after: str | None, scope: Scope) -> Resource:
        details = cls.Details(scope, _shown(call, name, before), _shown(call, name, after))
        if scope == "host":
            _changed[name, details.before] = before
            _changed[name, details.after] = after
        action = "unset" if after is None else "set"
        return cls("environment", name, action, "session_configured", None, details)

    @staticmethod
    def restorable(changes: Sequence[VariableChange], present: dict[str, str]) -> dict[str, str | None]:
        """Return the real values to go back to, of the variables that are still as a call left them.

        A journal can be forged, so only what this process saw counts.
        """
        values = {}
        for change in changes:
            before = (change.name, change.before)
            after = (change.name, change.after)
            was_seen = before in _changed and after in _changed
            if was_seen and present.get(change.name) == _changed[after]:
                values[change.name] = _changed[before]
        return values

    @property
    def identity(self) -> Hashable:
        return self.type, self.name, self.details.scope

    def remarks(self) -> list[Reason]:
        return [Reason("shell-scope" if self.details.scope == "shell" else "host-scope")]

    def net_effect_since(self, first: Resource) -> Resource:
        assert isinstance(first, Variable)
        return replace(self, details=msgspec.structs.replace(self.details, before=first.details.before))

    def present(self) -> Reason:
        return Reason("already-gone" if self.details.scope == "shell" else "set-while-host-runs")

    def undo(self, aftermath: Aftermath) -> None:
        if self.details.scope == "shell":
            aftermath.notes.append(
                Reason("set-in-shell" if self.action == "set" else "unset-in-shell", name=self.name)
            )
        else:
            first = VariableChange(self.name, before=self.details.before, after=None)
            net = aftermath.variables.setdefault(self.name, first)
            net.after = self.details.after


def _mark(call: CallFacts, value: str) -> str:
    return f"fingerprint:{call.fingerprint(value)}"


def _shown(call: CallFacts, name: str, value: str | None) -> str | None:
    """Return a value as the journal may have it: itself, or its fingerprint if it may be a secret."""
    if value is None:
        return None
    is_safe = not _SECRET_LIKE.search(name) and call.mask(f"{name}={value}") == f"{name}={value}"
    return value if is_safe else _mark(call, value)


def _set_by(script: shell.Script) -> Iterator[tuple[str, str | None]]:
    """Yield each variable that a script exports, with its value, or unsets, with None."""
    if not re.search(r"(?i)export|unset|\$env:", script.text):
        return
    for command in shell.read(script, ""):
        words = command.texts
        if not words or words[0] not in ("export", "unset"):
            continue
        for word in words[1:]:
            name, is_assigned, value = word.partition("=")
            if not name.isidentifier():
                continue
            if is_assigned:
                yield name, value.replace(shell.UNKNOWN.text, "...")
            elif words[0] == "unset":
                yield name, None
