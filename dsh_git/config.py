"""The team's policy: `.dsh-git.yaml`. docs/settings.md describes each key."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from dsh_git import files, limits
from dsh_git.errors import DshGitError
from dsh_git.messages import Reason, either, quote
from dsh_git.patterns import linear

POLICY_FILE = ".dsh-git.yaml"
_KIND = re.compile(r"[a-z]{1,24}(-[a-z]{1,24}){0,7}")
_BYTES_IN = {"": 1, "k": limits.KIB, "m": limits.MIB, "g": limits.GIB}


@dataclass(frozen=True)
class TeamRule:
    kind: str
    pattern: str


@dataclass(frozen=True)
class Recipient:
    name: str
    key: str


@dataclass(frozen=True)
class TrackingSettings:
    """The part of the policy that a session must not be able to change for itself."""

    tracking: bool = True
    exclude: tuple[str, ...] = ()
    scan_interval: int = 30
    resume_rollback: bool = True
    rollback_on_delete: bool = True
    max_files: int = 500_000
    max_file_size: int = 64 * limits.MIB
    max_store_size: int = 2 * limits.GIB


@dataclass(frozen=True)
class Policy:
    """The contents of a policy file.

    `requested` is what the file asks of tracking. The store decides which of it is in force.
    """

    rules: tuple[TeamRule, ...] = ()
    allow: tuple[str, ...] = field(default=(), repr=False)
    store: str = "files"
    subject: str = "Save DSH session {id}"
    seal: bool = False
    recipients: tuple[Recipient, ...] = ()
    requested: TrackingSettings = TrackingSettings()

    def with_rules_of(self, other: "Policy") -> "Policy":
        return replace(self, rules=tuple(dict.fromkeys((*self.rules, *other.rules))))

    def with_seal_of(self, other: "Policy") -> "Policy":
        """Return this policy, with the other's seal and recipients if only that one seals."""
        if self.seal or not other.seal:
            return self
        return replace(self, seal=True, recipients=other.recipients)


class _SettingError(Exception):
    def __init__(self, node: Any, code: str, /, **values: object) -> None:
        super().__init__()
        self.line = node.start_mark.line + 1
        self.reason = Reason(code, **values)


# The readers take YAML nodes rather than values. Nodes know their line, and keep a scalar as it
# was typed: an allowed value such as 0123 or 1e10 must not turn into a number.


def _text(node: Any) -> str:
    if node.id != "scalar" or not node.value:
        raise _SettingError(node, "policy-expects-value")
    return str(node.value)


def _one_of(choices: dict[str, Any]) -> Callable[[Any], Any]:
    def read(node: Any) -> Any:
        choice = _text(node).lower()
        if choice not in choices:
            raise _SettingError(node, "policy-expects-choice", choices=either(list(choices)[:2]))
        return choices[choice]

    return read


def _count(node: Any) -> int:
    text = _text(node)
    if not re.fullmatch(r"\d{1,15}|\d{1,3}([_,]\d{3}){1,4}", text):
        raise _SettingError(node, "policy-expects-number")
    return int(re.sub("[_,]", "", text))


def _size(node: Any) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmg])i?)?b?", _text(node).lower())
    if not match:
        raise _SettingError(node, "policy-expects-size")
    number, unit = match.groups("")
    return int(float(number) * _BYTES_IN[unit])


def _is_empty(node: Any) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _list_of(read_item: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def read(node: Any) -> tuple[Any, ...]:
        items = node.value if node.id == "sequence" else [node]
        return tuple(read_item(item) for item in items if not _is_empty(item))

    return read


def _mapping(node: Any, readers: dict[str, Callable[[Any], Any]], *, complete: bool) -> dict[str, Any]:
    """Read each key with its reader. A mapping that must be `complete` needs every key."""
    if node.id != "mapping":
        raise _SettingError(node, "policy-expects-mapping")
    values = {}
    for key, value in node.value:
        name = _text(key)
        if name not in readers:
            raise _SettingError(key, "policy-unknown-key", key=name[:40], known=", ".join(readers))
        if name in values:
            raise _SettingError(key, "policy-repeated-key", key=name)
        values[name] = readers[name](value)
    missing = readers.keys() - values.keys()
    if complete and missing:
        raise _SettingError(node, "policy-missing-key", key=min(missing))
    return values


def _kind(node: Any) -> str:
    kind = _text(node).lower()
    if not _KIND.fullmatch(kind):
        raise _SettingError(node, "policy-expects-kind")
    return kind


def _pattern(node: Any) -> str:
    pattern = _text(node)
    try:
        matches_empty_text = linear(pattern, utf8=True).search(b"")
    except ValueError as error:
        raise _SettingError(node, "policy-invalid-pattern", complaint=error) from None
    if matches_empty_text:
        raise _SettingError(node, "policy-empty-pattern")
    if "\b" in pattern:
        raise _SettingError(node, "policy-backspace")
    return pattern


def _rule(node: Any) -> TeamRule:
    return TeamRule(**_mapping(node, {"kind": _kind, "pattern": _pattern}, complete=True))


def _recipient(node: Any) -> Recipient:
    return Recipient(**_mapping(node, {"name": _text, "key": _text}, complete=True))


_flag = _one_of({"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False})
_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "version": _one_of({"1": 1}),
    "rules": _list_of(_rule),
    "allow": _list_of(_text),
    "store": _one_of({"files": "files", "ref": "ref"}),
    "subject": _text,
    "seal": _flag,
    "recipients": _list_of(_recipient),
    "tracking": _flag,
    "exclude": _list_of(_text),
    "scan_interval": _count,
    "resume_rollback": _flag,
    "rollback_on_delete": _flag,
    "max_files": _count,
    "max_file_size": _size,
    "max_store_size": _size,
}


@lru_cache(maxsize=8)  # The worker reads the file around every call.
def parse_policy(data: bytes, source: str | Reason = POLICY_FILE) -> Policy:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    def refuse(reason: Reason, line: int | None) -> DshGitError:
        place = Reason("file-and-line", file=source, line=line) if line else source
        return DshGitError(reason.at(place)).with_hint(Reason("correct-the-policy"))

    if len(data) > limits.POLICY_BYTES:
        raise DshGitError("policy-too-large", file=source, limit=limits.describe(limits.POLICY_BYTES))
    if re.search(rb"(?m)^<{7} ", data):
        raise DshGitError("policy-has-conflict", file=source)
    try:
        root = YAML(typ="safe", pure=True).compose(data)
        settings = {} if root is None or _is_empty(root) else _mapping(root, _SETTINGS, complete=False)
    except _SettingError as error:
        raise refuse(error.reason, error.line) from None
    except RecursionError:
        raise DshGitError("policy-too-deep", file=source).with_hint(Reason("correct-the-policy")) from None
    except YAMLError as error:
        # The library's own message quotes the line, which may hold an allowed value.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None)
        reason = Reason("policy-not-yaml", complaint=quote(problem)) if problem else Reason("policy-not-text")
        raise refuse(reason, mark.line + 1 if mark else None) from None
    settings.pop("version", None)
    requested = {}
    for key in fields(TrackingSettings):
        if key.name in settings:
            requested[key.name] = settings.pop(key.name)
    return Policy(**settings, requested=TrackingSettings(**requested))


def read_policy(root: Path) -> Policy:
    try:
        with files.open_regular(root / POLICY_FILE) as file:
            return parse_policy(file.read(limits.POLICY_BYTES + 1))
    except FileNotFoundError:
        return Policy()


def is_valid_rule(rule: TeamRule) -> bool:
    """Tell whether a policy file could hold a rule that came from elsewhere."""
    try:
        matches_empty_text = linear(rule.pattern, utf8=True).search(b"")
    except ValueError:
        return False
    return bool(_KIND.fullmatch(rule.kind)) and not matches_empty_text
