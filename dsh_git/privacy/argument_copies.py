"""The other places in a log that repeat a call's arguments."""

import json

from dsh_git.eventlog import EventLog
from dsh_git.host import calls, notes, streams
from dsh_git.jsontext import Json, Object

_LABEL_START = 40  # A label that was cut short is known by so many characters.


def replace(events: EventLog, new_texts: dict[str, str]) -> None:
    """Replace a call's arguments in the model's reply and its stream, and its command in a job's label."""
    new_texts = {old: new for old, new in new_texts.items() if old != new}
    edited: dict[int, Object] = {}
    if new_texts:
        for reply in streams.replies(events):
            if _replace_in_reply(reply, new_texts):
                _drop_other_copies(reply)
                edited |= {event["seq"]: event for event in reply}
    events.replace(edited)


def _replace_in_reply(reply: list[Object], new_texts: dict[str, str]) -> bool:
    """Edit the events of one reply, and tell whether any has changed."""
    before = json.dumps(reply)
    blocks = streams.blocks(reply)
    for block in blocks:
        block.join()
    for event in reply:
        is_label = event["type"].startswith("job/") or '"tool-jobs"' in before
        _replaced(event["data"], new_texts, is_label=is_label)
    for block in blocks:
        block.split_if_unchanged()
    return json.dumps(reply) != before


def _drop_other_copies(reply: list[Object]) -> None:
    """Remove the parts of an edited reply that may still hold the old text."""
    for container, key in streams.opaque_data(reply):
        del container[key]
    for event in reply:
        if any(map(notes.count_private, calls.texts_of(event))):
            event["data"].pop("meta", None)  # It has the same lines again.


def _replaced(value: Json, new_texts: dict[str, str], *, is_label: bool) -> Json:
    """Return a value with the new texts in it. An object or a list is edited in place."""
    if isinstance(value, str):
        return _replaced_in_label(value, new_texts) if is_label else new_texts.get(value, value)
    if isinstance(value, dict):
        for key, item in value.items():
            value[key] = _replaced(item, new_texts, is_label=is_label)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            value[index] = _replaced(item, new_texts, is_label=is_label)
    return value


def _replaced_in_label(label: str, new_texts: dict[str, str]) -> str:
    """Return a job's label, which holds a whole command or only a part of one, with the new text."""
    for old, new in new_texts.items():
        if old in label:
            label = label.replace(old, new)
        elif len(label) > _LABEL_START and label[:_LABEL_START] in old:
            label = new
    return label
