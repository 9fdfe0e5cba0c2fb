"""Looking into an export without loading it."""

from dataclasses import dataclass

from dsh_git.actions.catalog import Shared
from dsh_git.exports import naming, scrubbing
from dsh_git.exports.document import Export, Summary
from dsh_git.host import conversation
from dsh_git.host.conversation import Message
from dsh_git.jsontext import Json, dig
from dsh_git.redaction import providers
from dsh_git.redaction.redactor import Rules


@dataclass(frozen=True)
class Thread:
    """The conversation, or one subagent's."""

    id: str
    messages: list[Message]


@dataclass(frozen=True)
class Shown:
    id: str
    file: str
    title: str
    saved_at: int
    saved_by: str
    format: int
    stats: dict[str, int]
    subagents: int
    first_prompt: str
    tools: dict[str, int]
    base_commit: str
    continues: str
    redactions: dict[str, int]
    left_out: dict[str, int]
    unredacted: int
    transcript: list[Thread] | None


def show(shared: Shared, rules: Rules, *, transcript: bool) -> Shown:
    return read_redacted(shared, rules, transcript=transcript)[1]


def read_redacted(shared: Shared, rules: Rules, *, transcript: bool) -> tuple[Export, Shown]:
    """Whoever wrote the export, what is shown has been redacted."""
    providers.warm_up()
    export = shared.read()
    scrubbed = scrubbing.scrub(export, rules)
    leaks = naming.leaks(shared.name, export.title, scrubbed.values)
    name = naming.masked(shared.name) if leaks else shared.name
    return export, describe(export, name, transcript=transcript, unredacted=scrubbed.kinds.total())


def describe(export: Export, name: str, *, transcript: bool, unredacted: int = 0) -> Shown:
    root, summary = export.family[0], Summary.of(export.head)
    threads = (Thread(session.id, list(conversation.messages(session))) for session in export.family)
    return Shown(
        id=export.id,
        file=name,
        title=export.title,
        saved_at=summary.saved_at,
        saved_by=summary.saved_by,
        format=root.format,
        stats=conversation.statistics(root.events),
        subagents=len(export.family) - 1,
        first_prompt=conversation.first_prompt(root.events),
        tools=conversation.tools_used(root.events),
        base_commit=export.detail("baseCommit"),
        continues=export.detail("continues"),
        redactions=_counts(dig(export.head, "dshGit", "redactions")),
        left_out=_counts(dig(export.head, "dshGit", "leftOut")),
        unredacted=unredacted,
        transcript=list(threads) if transcript else None,
    )


def _counts(value: Json) -> dict[str, int]:
    return (
        {name: count for name, count in value.items() if type(count) is int}
        if isinstance(value, dict)
        else {}
    )
