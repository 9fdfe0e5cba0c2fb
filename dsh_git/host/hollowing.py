"""Taking all the text out of events that must keep their place, since later ones refer to them."""

from dsh_git.host import formats
from dsh_git.jsontext import Json, Object, dig, objects

NOTE = "(removed from this session when it was shared)"

# These hold nothing that anyone said, and the host checks later events against them.
_KEPT = frozenset(
    """
    turn/start step/start step/end system/message request/header request/context compaction/start
    compaction/end
    permission/preset sandbox/mode approval/policy session/end-seed session-log-deepseek/delivery-accepted
    """.split()
)
_TEXT_KEYS = frozenset(("text", "objective", "label", "summary"))
_DETAILS = ("meta", "error", "usage")


def _content(blocks: Json) -> list[Object]:
    kept: list[Object] = []
    for block in objects(blocks):
        if block.get("type") == "tool-call":
            kept.append(
                {"type": "tool-call", "id": block.get("id"), "name": block.get("name"), "arguments": "{}"}
            )
        elif block.get("type") == "tool-result":
            kept.append({**block, "content": _content(None)})
    return kept or [{"type": "text", "text": NOTE}]


def _without_text(value: Json, key: str = "") -> Json:
    if isinstance(value, dict):
        return {name: _without_text(item, name) for name, item in value.items() if name != "replayState"}
    if isinstance(value, list):
        return [_without_text(item) for item in value]
    return NOTE if isinstance(value, str) and key in _TEXT_KEYS else value


def _message(message: Object) -> Object:
    return {
        **message,
        "content": _content(message.get("content")),
        "source": _without_text(message.get("source")),
    }


def hollow(event: Object) -> Object:
    kind, data = event["type"], event["data"]
    if kind in _KEPT or not isinstance(data, dict):
        return event if kind in _KEPT else formats.inert(event)
    event, data = dict(event), {key: value for key, value in data.items() if key not in _DETAILS}
    if kind == "user/message":
        data = _message(data)
    elif kind in ("assistant/message", "tool/result") and isinstance(dig(data, "message"), dict):
        data |= {"message": _message(data["message"]), **({"stream": []} if "stream" in data else {})}
        if kind == "assistant/message":
            event.pop("sourceEventSeqs", None)  # In format 0 these are the pieces of its stream.
    elif kind == "tool/call":
        data["arguments"] = "{}"
    elif kind == "agent/inbox/spliced":
        data["inserted"] = [_message(message) for message in objects(data.get("inserted"))]
    elif kind == "turn/end":
        data["reason"] = {"kind": "completed"}
    elif kind.startswith(("goal/", "compaction/", "subagent/")):
        data = _without_text(data)
    else:
        return formats.inert(event)
    return {**event, "data": data}
