"""The other places in a log that repeat a call's arguments."""

import json

from dsh_git.eventlog import EventLog
from dsh_git.host import calls, notes, streams
from dsh_git.jsontext import Json, Object


def replace(events: EventLog, new_texts: dict[str, str]) -> None:
    """Replace a call's arguments in the model's reply and its stream, and its command in a job's label."""
    new_texts = {old: new for old, new in new_texts.items() if old != new}

    def replaced(value: Json, *, is_label: bool) -> Json:
        if isinstance(value, str) and is_label:
            for old in (old for old in new_texts if old in value or (len(value) > 40 and value[:40] in old)):
                value = value.replace(old, new_texts[old]) if old in value else new_texts[old]
        elif isinstance(value, str) and value in new_texts:
            value = new_texts[value]
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                value[key] = replaced(item, is_label=is_label)
        return value

    edited: dict[int, Object] = {}
    for group in streams.replies(events) if new_texts else ():
        before, blocks = json.dumps(group), streams.blocks(group)
        for block in blocks:
            block.join()
        for event in group:
            is_label = event["type"].startswith("job/") or '"tool-jobs"' in before
            replaced(event["data"], is_label=is_label)
        for block in blocks:
            block.split_if_unchanged()
        if json.dumps(group) != before:
            for container, key in streams.opaque_data(group):
                del container[key]
            for event in group:
                if any(map(notes.count_private, calls.texts_of(event))):
                    event["data"].pop("meta", None)  # It has the same lines again.
                edited[event["seq"]] = event
    events.replace(edited)
