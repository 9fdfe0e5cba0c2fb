"""Whether an earlier version of a session shows something that its newest save hides."""

from dataclasses import dataclass

from dsh_git import host, journal
from dsh_git.errors import InvalidDataError
from dsh_git.exports import Export
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.save import file_name, file_versions, sealed_saves, shared_journal, version_comparison
from dsh_git.save.hidden import Edits, Hidden, HidingCause
from dsh_git.save.last_save import SavedVersion
from dsh_git.save.next_save import NextSave
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import StoredExport


@dataclass(frozen=True)
class Exposure:
    """What the earlier version shows: a secret, or other text that is now hidden."""

    has_secret: bool = False
    has_text: bool = False

    def __bool__(self) -> bool:
        return self.has_secret or self.has_text


def _between(newest: SavedVersion, earlier: Export) -> Hidden:
    """Return what one version hides and another shows."""
    shown = Hidden()
    version_comparison.learn(shown, newest, earlier.logs, Edits.ONLY_HIDE)
    return shown


def has_secret_of(newest: StoredExport, earlier: StoredExport) -> bool:
    """Tell whether an earlier save shows a value that the newest has redacted. Both must be readable."""
    try:
        version = SavedVersion.read(newest, is_file=False)
        if not any(log.events.seqs_with("[REDACTED:") for log in version.export.logs):
            return False
        return bool(_between(version, earlier.read()).secrets)
    except InvalidDataError:
        return False  # It is sealed for others, or the scan has reported it.


def in_version(plan: NextSave, stored: StoredExport) -> Exposure:
    """Compare a version with the plan. One that we cannot open goes by what we noted of it."""
    blob = stored.blob_id(plan.session.project.repo)
    if plan.stored and plan.stored.blob == blob and stored.name == plan.name:
        return Exposure()
    try:
        earlier = _read(plan, stored, blob)
    except InvalidDataError:  # It is sealed for others, or the scan has reported it.
        return Exposure(has_text=blob in sealed_saves.unfit_blobs(plan))
    shown = _between(SavedVersion.unstored(plan.export, plan.record), earlier)
    if plan.sources.logs.current:  # The version may have the author's own words for what is hidden.
        matcher = Matcher(plan.hidden.taken_out)
        shown.taken_out = [
            text for text in shown.taken_out if matcher.found_in(text) or text in plan.hidden.taken_out
        ]
    has_name = not stored.is_sealed and file_name.says_too_much(
        stored.name, plan.last, plan.draft, plan.hidden
    )
    has_text = shown.has_taken_out or shown.has(HidingCause.PRIVATE) or has_name
    return Exposure(has_secret=bool(shown.secrets), has_text=has_text)


def _read(plan: NextSave, stored: StoredExport, blob: str) -> Export:
    """Return a version with its streams joined. Its record is not read, as a scan passes a malformed one."""
    for version in plan.last.versions:
        if version.stored.blob == blob:
            return version.export
    export = stored.read()
    for log in export.logs:
        host.streams.join(log.events)
    return export


def in_journal(plan: NextSave, document: Object) -> bool:
    """Tell whether a shared journal has a turn or a text that the plan hides, or a patch with a secret."""
    if shared_journal.hide(document, plan.export, plan.hidden.taken_out, plan.sources.history) != document:
        return True
    rows = plan.journal["changes"] if plan.journal else []
    with_secret = journal.shared.NoPatchReason.HOLDS_SECRET
    withheld = {shared_journal.identity(row) for row in rows if row.get("withheld") == with_secret}
    return any("patch" in row and shared_journal.identity(row) in withheld for row in document["changes"])


def already_shared(plan: NextSave) -> list[Reason]:
    """Say what the plan hides too late, since the remote has it in the session's ref or in a branch."""
    session = plan.session
    repo = session.project.repo
    notices = []
    pushed = plan.ref.remote
    if pushed and pushed.export:
        exposure = in_version(plan, StoredExport.in_blob(repo, pushed.export))
        if exposure:
            code = "secret-on-remote" if exposure.has_secret else "hidden-text-on-remote"
            notices.append(Reason(code, session=plan.ref.key))
    branches = file_versions.tips_of(repo, "refs/remotes")
    for stored in file_versions.in_commits(session, plan.last.tip, branches):
        stored = stored.summarised()
        if stored.id != plan.export.id:
            continue
        if exposure := in_version(plan, stored):
            code = "secret-in-remote-branch" if exposure.has_secret else "hidden-text-in-remote-branch"
            return [*notices, Reason(code, session=plan.ref.key)]
    return notices
