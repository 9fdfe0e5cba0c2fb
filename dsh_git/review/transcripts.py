"""Looking into an export without loading it."""

from dataclasses import dataclass, field

from dsh_git import exports, redaction, save
from dsh_git.errors import DshGitError
from dsh_git.exports import Export, Summary, file_names
from dsh_git.host import conversation
from dsh_git.journal import FilePatch
from dsh_git.jsontext import Json, dig
from dsh_git.messages import Reason
from dsh_git.redaction import Rules
from dsh_git.sessions import Session, StoredExport


@dataclass(frozen=True)
class Transcript:
    """The messages of one log: the conversation, or a subagent."""

    id: str
    messages: list[conversation.Message]


@dataclass(frozen=True)
class Overview:
    """What `show` says of an export. `unredacted` counts the secrets that the file itself still holds.

    The `diffs` of `partial_turns` come from the log's own edits, for want of a journal.
    """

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
    transcript: list[Transcript] | None
    inherited_turns: int | None = None
    continued_by: list[str] = field(default_factory=list)
    has_split: bool = False
    is_brief: bool = False
    diffs: dict[int, list[FilePatch]] = field(default_factory=dict)
    partial_turns: list[int] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)
    withdrawn_turns: list[int] = field(default_factory=list)


def overview(stored: StoredExport, rules: Rules, *, transcript: bool) -> Overview:
    return read_redacted(stored, rules, transcript=transcript)[1]


def read_redacted(stored: StoredExport, rules: Rules, *, transcript: bool) -> tuple[Export, Overview]:
    """Return an export and its overview. Whoever wrote it, both have been redacted."""
    redaction.warm_up()
    export = stored.read()
    scrubbed = exports.scrub(export, rules)
    name = stored.name
    if file_names.leaks(name, export.title, scrubbed.values):
        name = file_names.masked(name)
    return export, describe(export, name, transcript=transcript, unredacted=scrubbed.kinds.total())


def newest_redacted(session: Session) -> Export:
    """Return a session, redacted: from its logs if this machine has them, and else from its export."""
    if session.logs:
        return save.plan_save(session, save.SaveOptions(with_journal=False)).export
    if not session.export:
        raise DshGitError("session-not-saved", session=session.id)
    export = session.export.read()
    exports.scrub(export, session.project.rules)
    return export


def describe(export: Export, name: str, *, transcript: bool, unredacted: int = 0) -> Overview:
    """Return the overview of an export that is already redacted."""
    events = export.conversation.events
    summary = Summary.of(export.head)
    transcripts = (Transcript(log.id, list(conversation.messages(log))) for log in export.logs)
    return Overview(
        id=export.id,
        file=name,
        title=export.title,
        saved_at=summary.saved_at,
        saved_by=summary.saved_by,
        format=export.conversation.format,
        stats=conversation.statistics(events),
        subagents=len(export.subagents),
        first_prompt=conversation.first_prompt(export.conversation),
        tools=conversation.tools_used(events),
        base_commit=export.detail("baseCommit"),
        continues=export.detail("continues"),
        redactions=_counts(dig(export.head, "dshGit", "redactions")),
        left_out=_counts(dig(export.head, "dshGit", "leftOut")),
        unredacted=unredacted,
        transcript=list(transcripts) if transcript else None,
        inherited_turns=summary.inherited_turns,
        withdrawn_turns=conversation.withdrawn_turns(export.conversation) if transcript else [],
    )


def _counts(value: Json) -> dict[str, int]:
    if not isinstance(value, dict):
        return {}
    return {name: count for name, count in value.items() if type(count) is int}
