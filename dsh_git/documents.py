"""Results and errors as the JSON that `--json` and the model's tools give."""

import dataclasses
from typing import get_args, get_origin

import msgspec

from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json, Object
from dsh_git.messages import Reason


def to_json(value: object) -> Json:
    """Return a result or an error as JSON, with its reasons worded in English.

    Beside a field that holds any reason stands `<field>_code` or `_codes`.
    """
    match value:
        case Reason():
            return value.english
        case DshGitError():
            texts = {"message": value.reason, "changed": value.changed or "", "hint": value.hint or ""}
            return {**to_json(texts), "code": value.reason.code}
        case msgspec.Struct():
            return msgspec.to_builtins(value)
        case dict():
            return {key: to_json(item) for key, item in value.items()}
        case list() | tuple():
            return [to_json(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    document: Object = {}
    for field in dataclasses.fields(value):
        document |= _members(field.name, field.type, getattr(value, field.name))
    return document


def _members(name: str, annotation: object, value: Json) -> Object:
    """Return the members for one field of a result: its own, and one for the codes of any reasons."""
    if Reason not in (annotation, *get_args(annotation)):
        return {name: to_json(value)}
    if get_origin(annotation) is list:
        return {name: to_json(value), f"{name}_codes": [reason.code for reason in value]}
    if get_origin(annotation) is dict:
        return {name: to_json(value), f"{name}_codes": {key: reason.code for key, reason in value.items()}}
    if not value:
        return {name: "", f"{name}_code": ""}
    return {name: value.english, f"{name}_code": value.code}
