"""What a save tells its author."""

from dataclasses import dataclass

from dsh_git import exports, gate, journal, redaction
from dsh_git.exports import file_names
from dsh_git.messages import Reason
from dsh_git.save import export_draft, exposure
from dsh_git.save.next_save import NextSave
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import Session


@dataclass(frozen=True)
class Saved:
    """What a save did or would do."""

    id: str
    title: str
    file: str | None
    ref: str
    changed: bool
    events: int
    subagents: int
    redactions: dict[str, int]
    left_out: dict[str, int]
    allowed_values_used: int
    images: int
    sealed_for: list[str]
    places: list[exports.PlaceholderPlace]
    private_files: list[str]
    instructions: list[str]
    withheld: dict[str, Reason]
    revealed: list[Reason]
    notices: list[Reason]
    turns: int
    changes: int
    fingerprint: str
    is_too_large: bool


def size_of(plan: NextSave) -> int:
    """Return the export's size. Sealing compresses it, which is worth measuring only near a limit."""
    project = plan.session.project
    size = plan.stored.size if plan.stored else plan.export.approximate_size
    if project.policy.seal and gate.sizes.exceeded_limit(project.repo, size):
        return sum(map(len, plan.chunks()))
    return size


def excess(plan: NextSave) -> tuple[int, int] | None:
    """Return the export's size and the forge's limit, if it is over that."""
    size = size_of(plan)
    limit = gate.sizes.exceeded_limit(plan.session.project.repo, size)
    return (size, limit) if limit else None


def safe_names(plan: NextSave, names: set[str]) -> list[str]:
    """Return the names of withheld files without any secret or hidden text that they hold."""
    if not names:
        return []
    matcher = Matcher(plan.hidden.taken_out)
    rules = export_draft.rules_with(plan.session.project.rules, plan.hidden, matcher)
    return list(dict.fromkeys(map(matcher.replace, redaction.mask(sorted(names), rules))))


def safe_name(session: Session, name: str) -> str:
    """Return a file's name without any secret that it holds."""
    return str(redaction.mask(name, session.project.rules_for_names))


def describe(plan: NextSave) -> Saved:
    """Say what a save would do."""
    export = plan.export
    policy = plan.session.project.policy
    notices = plan.unread + plan.notices + (exposure.already_shared(plan) if plan.stored is None else [])
    if too_large := excess(plan):
        notices.append(gate.sizes.advice(export, *too_large))
    return Saved(
        id=export.id,
        title=export.title,
        file=f"{file_names.FOLDER}/{plan.name}" if policy.store == "files" else None,
        ref=plan.ref.name,
        changed=plan.stored is None or (policy.store == "files" and not plan.session.export_file),
        events=len(export.conversation.events),
        subagents=len(export.subagents),
        redactions=export.head["dshGit"]["redactions"],
        left_out=export.head["dshGit"]["leftOut"],
        allowed_values_used=plan.draft.scrubbed.allowed_values_used,
        images=len(export.attachments),
        sealed_for=[recipient.name for recipient in policy.recipients] if policy.seal else [],
        places=exports.places(export),
        private_files=safe_names(plan, plan.draft.withheld.files),
        instructions=safe_names(plan, plan.draft.withheld.sources),
        withheld=journal.shared.withheld(plan.journal) if plan.journal else {},
        revealed=plan.revealed,
        notices=notices,
        turns=export.head["stats"]["turns"],
        changes=len(plan.journal["changes"]) if plan.journal else 0,
        fingerprint=plan.fingerprint,
        is_too_large=too_large is not None,
    )
