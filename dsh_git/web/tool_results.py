"""What one of our tools told the model, in words for the person who is watching."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from dsh_git.jsontext import Object
from dsh_git.messages import _, ngettext
from dsh_git.terminal import one_line


@dataclass(frozen=True)
class Description:
    """A tool's result as lines to show. `sessions` are those that the person can now open."""

    lines: list[str]
    sessions: list[str] = field(default_factory=list)


def describe(tool: str, text: str) -> Description:
    """Put a tool's result into words.

    A text that is no result of ours, such as an error or one that was cut short, stays as it is.
    """
    try:
        result = json.loads(text)
        items = result.get("items", [result])
        lines = [one_line(item.get("error") or _DESCRIBERS[tool](item)) for item in items]
        hidden = result.get("count", 1) - len(items)
        loaded = [str(item["id"]) for item in items] if tool == "session_git_load" else []
    except (ValueError, KeyError, TypeError, AttributeError):
        return Description(text.splitlines())
    if hidden > 0:
        lines.append(_("and {count} more", count=hidden))
    return Description(lines=lines or [_("Nothing")], sessions=loaded)


def _title(item: Object) -> str:
    return _("“{title}”", title=item["title"] or _("Untitled"))


def _turns(count: int) -> str:
    return ngettext("{count} turn", "{count} turns", count)


def _saved(item: Object) -> str:
    kinds = ", ".join(f"{kind} ({count})" for kind, count in item["redactions"].items())
    redacted = _("redacted: {kinds}", kinds=kinds or _("nothing"))
    saved = _("Saved {session}", session=_title(item))
    place = item["file"] or item["ref"]
    return f"{saved} · {redacted} · {place}"


def _session(item: Object) -> str:
    states = {"yes": _("saved"), "outdated": _("changed since saved"), "retracted": _("retracted")}
    state = states.get(item["saved"]) or _("not saved")
    return f"{_title(item)} · {_turns(item['turns'])} · {state}"


def _export(item: Object) -> str:
    return f"{_title(item)} · {_turns(item['turns'])} · {item['saved_by']}"


def _shown(item: Object) -> str:
    return f"{_title(item)} · {_turns(item['stats']['turns'])} · {item['saved_by']}"


def _hit(item: Object) -> str:
    turn = _("Turn {number}", number=item["turn"])
    return f"{_title(item)} · {turn} · {item['snippet']}"


def _loaded(item: Object) -> str:
    return _('Loaded "{title}". It is in the sidebar.', title=item["title"])


_DESCRIBERS: dict[str, Callable[[Object], str]] = {
    "session_git_save": _saved,
    "session_git_sessions": _session,
    "session_git_list": _export,
    "session_git_show": _shown,
    "session_git_search": _hit,
    "session_git_load": _loaded,
}
