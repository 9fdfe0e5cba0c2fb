"""An export as plain text or Markdown."""

import re
import textwrap
from collections.abc import Iterator

from dsh_git.actions.show import Shown
from dsh_git.cli.output import count, counts, moment
from dsh_git.host.conversation import Message
from dsh_git.terminal import one_line

_LABELS = {
    "user": "User",
    "context": "Context",
    "assistant": "Assistant",
    "reasoning": "Reasoning",
    "call": "Tool call",
    "result": "Result",
    "error": "Failed",
    "interrupted": "Cut off",
}


def _facts(shown: Shown) -> dict[str, str]:
    figures = {
        "turn": shown.stats["turns"],
        "user message": shown.stats["userMessages"],
        "assistant message": shown.stats["assistantMessages"],
        "tool call": shown.stats["toolCalls"],
        "subagent": shown.subagents,
        "event": shown.stats["events"],
    }
    facts = {
        "Session": shown.id,
        "File": shown.file,
        "Saved": f"{moment(shown.saved_at / 1000)}{f' by {shown.saved_by}' if shown.saved_by else ''}",
        "Continues": shown.continues,
        "Base commit": shown.base_commit[:12],
        "Statistics": ", ".join(count(number, noun) for noun, number in figures.items()),
        "Tools": counts(shown.tools),
        "Redacted": counts(shown.redactions),
        "Left out": counts(shown.left_out),
        "First prompt": shown.first_prompt[:500] + "..." * (len(shown.first_prompt) > 500),
    }
    return {name: one_line(value) for name, value in facts.items() if value}


def _conversation(shown: Shown) -> Iterator[str | Message]:
    """Headings and messages, in reading order."""
    for index, thread in enumerate(shown.transcript or ()):
        turn = None
        for message in thread.messages:
            if message.turn != turn:
                turn = message.turn
                yield f"Subagent {index}, turn {turn}" if index else f"Turn {turn}"
            yield message


def _label(message: Message) -> str:
    return f"{_LABELS[message.role]} {one_line(message.tool)}".rstrip()


def text(shown: Shown, *, with_file: bool = True) -> Iterator[str]:
    yield one_line(shown.title or "(untitled)")
    for name, value in _facts(shown).items():
        if with_file or name != "File":
            yield f"  {name + ':':<14}{value}"
    for item in _conversation(shown):
        if isinstance(item, str):
            yield f"\n== {item} =="
        else:
            # Indented, so that session text cannot pass for one of our own headings.
            yield f"\n{_label(item)}:\n" + textwrap.indent(item.text.rstrip().replace("\r\n", "\n"), "    ")


def _literal(words: str) -> str:
    return re.sub(
        r"[!-/:-@\[-`{-~]", lambda match: f"&#{ord(match[0])};" if match[0] not in ",'" else match[0], words
    )


def markdown(shown: Shown) -> Iterator[str]:
    """All session text is fenced or escaped, so that it cannot load an image or mention anyone."""
    yield f"# {_literal(one_line(shown.title or 'Untitled session'))}\n"
    yield _fenced("\n".join(f"{name + ':':<14}{value}" for name, value in _facts(shown).items()))
    for item in _conversation(shown):
        if isinstance(item, str):
            yield f"\n## {item}"
        elif item.role in ("user", "assistant"):
            yield f"\n**{_label(item)}**\n\n{_fenced(item.text)}"
        else:
            summary = f"<summary>{_literal(_label(item))}</summary>"
            yield f"\n<details>{summary}\n\n{_fenced(item.text)}\n\n</details>"


def _fenced(words: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", words))])
    return f"{fence}text\n{words.rstrip()}\n{fence}"
