"""An export as plain text or Markdown."""

import html
import textwrap
from collections.abc import Iterator
from itertools import groupby

from dsh_git import line_ends
from dsh_git.cli import markdown as marked
from dsh_git.cli import threads
from dsh_git.cli.output import counts, moment, padded
from dsh_git.host import conversation
from dsh_git.journal import FilePatch
from dsh_git.messages import _, ngettext, term
from dsh_git.review import Overview
from dsh_git.sessions import ThreadPosition
from dsh_git.terminal import one_line, short

_LONGEST_PROMPT = 500


def secrets(overview: Overview) -> str:
    return ngettext("{count} secret", "{count} secrets", overview.unredacted)


def _facts(overview: Overview, *, with_file: bool = True) -> list[str]:
    stats = overview.stats
    thread = ThreadPosition(
        continues=overview.continues, continued_by=overview.continued_by, has_split=overview.has_split
    )
    first_prompt = overview.first_prompt
    if len(first_prompt) > _LONGEST_PROMPT:
        first_prompt = first_prompt[:_LONGEST_PROMPT] + "..."
    figures = (
        ngettext("{count} turn", "{count} turns", stats["turns"]),
        ngettext("{count} user message", "{count} user messages", stats["userMessages"]),
        ngettext("{count} assistant message", "{count} assistant messages", stats["assistantMessages"]),
        ngettext("{count} tool call", "{count} tool calls", stats["toolCalls"]),
        ngettext("{count} subagent", "{count} subagents", overview.subagents),
        ngettext("{count} event", "{count} events", stats["events"]),
    )
    facts = {
        _("Session"): short(overview.id),
        _("File"): overview.file if with_file else "",
        _("Author"): overview.saved_by,
        _("Saved"): moment(overview.saved_at / 1000) if overview.saved_at else _("not yet"),
        _("Thread"): threads.describe(thread),
        _("Base commit"): overview.base_commit[:12],
        _("Statistics"): ", ".join(figures),
        _("Tools"): counts(overview.tools),
        _("Redacted"): counts(overview.redactions),
        _("Left out"): counts({term(kind): count for kind, count in overview.left_out.items()}),
        _("First prompt"): first_prompt,
    }
    return [padded(f"{name}:", 14) + one_line(value) for name, value in facts.items() if value]


def _conversation(overview: Overview) -> Iterator[str | conversation.Message | list[FilePatch]]:
    """Yield headings, messages and each turn's diffs, in reading order."""
    for index, transcript in enumerate(overview.transcript or ()):
        for turn, messages in groupby(transcript.messages, lambda message: message.turn):
            heading = _("Subagent {index}, turn {number}") if index else _("Turn {number}")
            if not index and turn in overview.withdrawn_turns:
                heading = _("Turn {number} (withdrawn by a rewind)")
            yield heading.format(index=index, number=turn)
            yield from messages
            if not index and turn in overview.diffs:
                yield overview.diffs[turn]


def _index(overview: Overview) -> list[str]:
    """Return the lines that list a brief's turns, each with its prompt and its files."""
    prompts: dict[int, str] = {}
    for message in (overview.transcript or [])[0].messages:
        if message.role == "user":
            prompts.setdefault(message.turn, message.text)
    lines = []
    for turn, prompt in sorted(prompts.items()):
        start = " ".join(prompt[:400].split())[:80]
        lines.append(f"{turn:>3}  {one_line(start)}")
        paths = dict.fromkeys(diff.path for diff in overview.diffs.get(turn, ()))
        lines += [f"       {one_line(path)}" for path in paths]
    return lines


def _partial_note(overview: Overview) -> list[str]:
    turns = ", ".join(str(turn) for turn in overview.partial_turns if turn in overview.diffs)
    text = _(
        "The diffs of these turns are partial, since they lack what shell commands changed: {turns}",
        turns=turns,
    )
    return [f"\n{text}"] if turns else []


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
    if overview.is_brief:
        yield ""
        yield from _index(overview)
    yield from _partial_note(overview)
    for item in _conversation(overview):
        if isinstance(item, str):
            yield f"\n== {item} =="
        elif isinstance(item, list):
            yield f"\n{_('Changes')}:\n" + textwrap.indent(_joined(item), "    ")
        elif overview.is_brief and item.role == "call":
            yield one_line(f"  {item.tool}: {item.text}")
        else:
            # Indented, so that session text cannot pass for one of our own headings.
            yield f"\n{_label(item)}:\n" + textwrap.indent(line_ends.to_lf(item.text.rstrip()), "    ")


def markdown(overview: Overview) -> Iterator[str]:
    """Yield Markdown. All session text is fenced or escaped, so it cannot load an image or mention anyone."""
    yield "# " + marked.as_typed(overview.title or _("Untitled session")) + "\n"
    yield marked.fenced("\n".join(_facts(overview)))
    if overview.is_brief:
        yield "\n" + marked.fenced("\n".join(_index(overview)))
    yield from _partial_note(overview)
    for item in _conversation(overview):
        if isinstance(item, str):
            yield f"\n## {item}"
        elif isinstance(item, list):
            yield f"\n**{_('Changes')}**\n\n{marked.fenced(_joined(item), 'diff')}"
        elif overview.is_brief and item.role == "call":
            yield "\n- " + marked.inline(f"{item.tool}: {item.text}")
        elif item.role in ("user", "assistant"):
            yield f"\n**{_label(item)}**\n\n{marked.fenced(item.text)}"
        else:
            yield "\n" + marked.folded(f"<code>{html.escape(_label(item))}</code>", marked.fenced(item.text))


def _joined(diffs: list[FilePatch]) -> str:
    return line_ends.to_lf("".join(diff.patch for diff in diffs)).rstrip()
