"""An export as plain text or Markdown."""

import re
import textwrap
from collections.abc import Iterator

from dsh_git.cli.output import counts, moment, padded
from dsh_git.host import conversation
from dsh_git.messages import _, ngettext
from dsh_git.review import Overview
from dsh_git.terminal import one_line


def secrets(overview: Overview) -> str:
    return ngettext("{count} secret", "{count} secrets", overview.unredacted)


def _facts(overview: Overview, *, with_file: bool = True) -> list[str]:
    stats, saved = overview.stats, moment(overview.saved_at / 1000)
    figures = (
        ngettext("{count} turn", "{count} turns", stats["turns"]),
        ngettext("{count} user message", "{count} user messages", stats["userMessages"]),
        ngettext("{count} assistant message", "{count} assistant messages", stats["assistantMessages"]),
        ngettext("{count} tool call", "{count} tool calls", stats["toolCalls"]),
        ngettext("{count} subagent", "{count} subagents", overview.subagents),
        ngettext("{count} event", "{count} events", stats["events"]),
    )
    facts = {
        _("Session"): overview.id,
        _("File"): overview.file if with_file else "",
        _("Saved"): _("{time} by {author}", time=saved, author=overview.saved_by)
        if overview.saved_by
        else saved,
        _("Continues"): overview.continues,
        _("Base commit"): overview.base_commit[:12],
        _("Statistics"): ", ".join(figures),
        _("Tools"): counts(overview.tools),
        _("Redacted"): counts(overview.redactions),
        _("Left out"): counts({_(kind): count for kind, count in overview.left_out.items()}),
        _("First prompt"): overview.first_prompt[:500] + "..." * (len(overview.first_prompt) > 500),
    }
    return [padded(f"{name}:", 14) + one_line(value) for name, value in facts.items() if value]


def _conversation(overview: Overview) -> Iterator[str | conversation.Message]:
    """Headings and messages, in reading order."""
    for index, transcript in enumerate(overview.transcript or ()):
        turn = None
        for message in transcript.messages:
            if message.turn != turn:
                turn = message.turn
                heading = _("Subagent {index}, turn {number}") if index else _("Turn {number}")
                yield heading.format(index=index, number=turn)
            yield message


def _label(message: conversation.Message) -> str:
    roles = {
        "user": _("User"),
        "context": _("Context"),
        "assistant": _("Assistant"),
        "reasoning": _("Reasoning"),
        "call": _("Tool call"),
        "result": _("Result"),
        "error": _("Failed"),
        "interrupted": _("Cut off"),
    }
    return f"{roles[message.role]} {one_line(message.tool)}".rstrip()


def text(overview: Overview, *, with_file: bool = True) -> Iterator[str]:
    yield one_line(overview.title or _("(untitled)"))
    yield from (f"  {fact}" for fact in _facts(overview, with_file=with_file))
    for item in _conversation(overview):
        if isinstance(item, str):
            yield f"\n== {item} =="
        else:
            # Indented, so that session text cannot pass for one of our own headings.
            yield f"\n{_label(item)}:\n" + textwrap.indent(item.text.rstrip().replace("\r\n", "\n"), "    ")


def _literal(words: str) -> str:
    return re.sub(
        r"[!-/:-@\[-`{-~]", lambda match: f"&#{ord(match[0])};" if match[0] not in ",'" else match[0], words
    )


def markdown(overview: Overview) -> Iterator[str]:
    """All session text is fenced or escaped, so that it cannot load an image or mention anyone."""
    yield "# " + _literal(one_line(overview.title or _("Untitled session"))) + "\n"
    yield _fenced("\n".join(_facts(overview)))
    for item in _conversation(overview):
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
