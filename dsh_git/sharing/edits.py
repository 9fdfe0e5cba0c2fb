"""A session's last export, and whether its author has since changed that by hand."""

import copy
import hashlib
import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile

import msgspec

from dsh_git import host, journal, refs
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import Envelope, Export, naming
from dsh_git.git import FILE_MODES, Repository, TreeEntry, history
from dsh_git.jsontext import dig
from dsh_git.redaction import mask
from dsh_git.sessions import Session, StoredExport
from dsh_git.store import Trust
from dsh_git.store.records import LastSave

_CONFLICT = re.compile(rb"(?ms)^<{7} [^\n]*\n(.*?)^(?:\|{7} .*?^)?={7}\r?\n(.*?)^>{7} [^\n]*\n")
_MARKER = re.compile(rb"(?m)^[<=>]{7}(?: .*)?\n")
_WRITE_DELAY_MS = 2000


@dataclass(frozen=True)
class LastExport:
    """`file` is the one in this worktree. Its `digest` is known only if it is not what we last wrote."""

    file: StoredExport | None
    blob: str | None
    digest: str = ""
    edited: Export | None = None


def take_out(session: Session) -> None:
    if (file := session.project.store.last_save(session.id)).exists():
        file.write(msgspec.structs.replace(last_save(session), is_taken_out=True))


def is_taken_out(session: Session) -> bool:
    """Whether its author has removed its export from Git, by a commit that a hook saw or that HEAD holds."""
    repo, last = session.project.repo, session.project.store.last_save(session.id).read()
    if not last or session.project.policy.store != "files":
        return False
    if file := session.export_file:
        return last.is_taken_out and not history.is_staged(repo, f"{naming.FOLDER}/{file.name}")
    tip = session.ref.newest(repo)
    paths = [f"{naming.FOLDER}/{tip.export.path}"] if tip and tip.export and repo.commit_id("HEAD") else []
    return last.is_taken_out or bool(paths and history.commits(repo, ["-1", "HEAD"], paths))


def last_save(session: Session) -> LastSave:
    """A save reuses the blobs that this names, unscanned. So one that we cannot vouch for is checked."""
    file = session.project.store.last_save(session.id)
    if (last := file.read()) is None or file.trust(last) is Trust.VOUCHED:
        return last or LastSave()
    is_genuine = False
    with suppress(DshGitError):
        stored = StoredExport.in_blob(session.project.repo, TreeEntry(session.id, FILE_MODES[0], last.blob))
        export = stored.read()
        is_as_recorded = last.digests[-1:] == [digest(export)] and stored.is_sealed == bool(last.recipients)
        is_genuine = is_as_recorded and mask(copy.deepcopy(export.head), session.project.rules) == export.head
    return msgspec.structs.replace(
        last,
        blob=last.blob if is_genuine else "",
        journal_blob=_genuine_journal(session, last),
        quiet=[],
        written={},
    )


def _genuine_journal(session: Session, last: LastSave) -> str:
    """A plain journal is made again, to the same bytes. A sealed one shows nothing, so it may stay."""
    repo = session.project.repo
    with suppress(DshGitError):
        if last.recipients and repo.blob_sizes([last.journal_blob]):
            Envelope.of(journal.shared.parse(repo.read_objects([last.journal_blob])[last.journal_blob]))
            return last.journal_blob
    return ""


def last_export(session: Session, ref: refs.SessionRef, last: LastSave, *, afresh: bool) -> LastExport:
    """With no record of what we wrote, as in a new clone, any export of ours may have been edited."""
    repo, file, tip = session.project.repo, session.export_file, ref.newest(session.project.repo)
    version = file or _damaged_file(session, tip) or on_other_branch(repo, tip)
    blob = version.blob_id(repo) if version else None
    if afresh:
        return LastExport(file, blob)
    own = _examined(file, version, last, repo) if version else LastExport(file, blob)
    for other in _versions_elsewhere(repo, ref, version.saved_at if version else 0, last):
        if (
            found := _examined(file, other, msgspec.structs.replace(last, is_edited=False), repo)
        ).edited and found.digest != own.digest:
            if own.edited and last.digests:
                raise InvalidDataError("edited-in-two-places")
            return replace(found, digest="")
    return own


def _versions_elsewhere(
    repo: Repository, ref: refs.SessionRef, saved_at: int, last: LastSave
) -> list[StoredExport]:
    """Those that may hold an edit which the worktree lacks: in the stash, or pushed from another clone."""
    tip, found = ref.newest(repo), []
    if (
        ref.remote
        and ref.remote.export
        and not (ref.local and repo.is_ancestor(ref.remote.commit, ref.local.commit))
    ):
        found.append(StoredExport.in_blob(repo, ref.remote.export))
    if tip and tip.export and not last.is_edited and repo.commit_id("refs/stash"):
        stashes, path = (
            repo.text("rev-list", "-g", "refs/stash", "--").split(),
            f"{naming.FOLDER}/{tip.export.path}",
        )
        blobs = repo.blob_ids(f"{stash}{part}:{path}" for stash in stashes for part in ("", "^3")).values()
        stashed = (
            StoredExport.in_blob(repo, replace(tip.export, blob=blob)) for blob in dict.fromkeys(blobs)
        )
        found += [version for version in stashed if version.saved_at >= saved_at]
    return found


def only_grew(export: Export, last: LastSave) -> bool:
    """Whether it starts with the very events of the last save, so that it cannot show what that one hid."""
    logs = {log.id: log.events for log in export.logs}
    return bool(last.written) and all(
        name in logs and logs[name].digest(count) == written
        for name, (count, written) in last.written.items()
    )


def last_written(session: Session, ref: refs.SessionRef, last: LastSave) -> Export | None:
    repo, tip = session.project.repo, ref.newest(session.project.repo)
    with suppress(DshGitError):
        if last.blob and repo.blob_sizes([last.blob]):
            return StoredExport.in_blob(repo, TreeEntry("", FILE_MODES[0], last.blob)).read()
        return StoredExport.in_blob(repo, tip.export).read() if tip and tip.export else None
    return None


def _examined(
    file: StoredExport | None, version: StoredExport, last: LastSave, repo: Repository
) -> LastExport:
    if (blob := version.blob_id(repo)) == last.blob and not last.is_edited:
        return LastExport(file, blob)
    try:
        found = digest(export := version.read())
    except DshGitError as error:
        if version.is_sealed or _is_conflict_of_own_saves(version, last):
            return LastExport(file, blob)
        raise InvalidDataError("edits-unreadable", why=error.reason) from None
    is_edited = ("dshGit" in export.head or bool(last.digests)) and (
        last.is_edited or found not in last.digests
    )
    return LastExport(file, blob, found, export if is_edited else None)


def _damaged_file(session: Session, tip: refs.Save | None) -> StoredExport | None:
    name = tip.export.path if tip and tip.export else None
    ending = re.sub("[^A-Za-z0-9]", "", session.id)[-8:]
    damaged = (file for file in session.catalog.export_files if file.problem and file.path)
    return next(
        (file for file in damaged if file.name == name or file.name.endswith(f"-{ending}.json")), None
    )


def _is_conflict_of_own_saves(version: StoredExport, last: LastSave) -> bool:
    """Then neither side holds an edit, and saving again repairs the file."""
    with suppress(DshGitError, OSError):
        text = b"".join(version.chunks())
        sides = {_MARKER.sub(b"", _CONFLICT.sub(side, text)) for side in (rb"\1", rb"\2")}
        saves = (StoredExport("", partial(io.BytesIO, side), len(side)) for side in sides)
        return not last.is_edited and all(digest(save.read()) in last.digests for save in saves)
    return False


def applied(originals: list[Log], edited: Export, last: LastSave) -> list[Log]:
    """The author's version of each log, and after it what has happened since."""
    earlier, logs = {log.id: log for log in edited.logs}, list[Log]()
    for original in originals:
        kept = earlier.get(original.id)
        was_saved = original.id in last.lengths or original.header["createdAt"] < (
            edited.head.get("savedAt") or 0
        )
        if (logs and all(log.id != original.header["parentSession"] for log in logs)) or (
            was_saved and not kept
        ):
            continue
        events, saved = (
            EventLog(kept.events if kept else ()),
            saved_length(original, edited, last) if kept else 0,
        )
        if kept and (parting := _where_they_part(original, kept)) is not None:
            events, saved = EventLog(islice(events, parting)), parting
        # What was cut off the end stays out. Once the session goes on, its events must keep their numbers.
        for event in original.events if len(original.events) > saved else ():
            if event["seq"] >= len(events):
                events.append(host.hollowing.hollow(event) if event["seq"] < saved else event)
        logs.append(Log(dict(kept.header if kept else original.header), events))
    return logs


def _where_they_part(original: Log, kept: Log) -> int | None:
    """If the log has gone on in another way than its export, as on a second machine or after a restore.

    Events are matched by their numbers, so this stops where it cannot be told from an edit.
    """
    if original.format != kept.format:
        raise InvalidDataError("edited-log-has-changed")
    ids = {event["seq"]: dig(event, "data", "id") for event in original.events.select("user/message")}
    messages = ((event["seq"], dig(event, "data", "id")) for event in kept.events.select("user/message"))
    others = [
        seq for seq, name in messages if name not in (ids.get(seq), None) and "[REDACTED:" not in str(name)
    ]
    if not others:
        return None
    pairs = islice(zip(original.events, kept.events, strict=False), others[0] + 1)
    alike = sum(1 for _ in takewhile(lambda pair: pair[0]["time"] == pair[1]["time"], pairs))
    if alike > others[0] and original.header["createdAt"] == kept.header["createdAt"]:
        raise InvalidDataError("edited-log-has-changed")
    return min(alike, others[0])


def saved_length(original: Log, edited: Export, last: LastSave) -> int:
    """How many events the log had when it was last saved."""
    if original.id in last.lengths:
        return last.lengths[original.id]
    # The host may write an event a little after it happened.
    began, ended = original.header["createdAt"], (edited.head.get("savedAt") or 0) - _WRITE_DELAY_MS
    by_time = max(
        (event["seq"] + 1 for event in original.events if began <= event["time"] < ended), default=0
    )
    counts = dig(edited.head, "stats", "events"), dig(edited.head, "dshGit", "cutByHand")
    return max(by_time, sum(filter(host.formats.is_count, counts)) if original.id == edited.id else 0)


def digest(export: Export) -> str:
    """Of everything but when, by whom and on which commit it was saved."""
    details = {**export.head.get("dshGit", {}), "baseCommit": None}
    details.pop("author", None)
    stable = replace(export, head={**export.head, "savedAt": 0, "savedBy": "", "dshGit": details})
    hashed = hashlib.sha256()
    for chunk in stable.chunks():
        hashed.update(chunk)
    return hashed.hexdigest()


def is_in_a_branch(repo: Repository, tip: refs.Save) -> bool:
    """Whether another branch has the export, so that its absence here is no deletion."""
    branches = repo.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()
    path = f"{naming.FOLDER}/{tip.export.path}" if tip.export else ""
    was_here = repo.maybe("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path)
    return not was_here and bool(repo.blob_ids(f"{branch}:{path}" for branch in branches))


def on_other_branch(repo: Repository, tip: refs.Save | None) -> StoredExport | None:
    """For a session whose file this branch lacks: a commit's version, unless the ref's is newer."""
    if not tip or not tip.export:
        return None
    path = f"{naming.FOLDER}/{tip.export.path}"
    options = ("--branches", "-1", "--format=%H", "--diff-filter=AM", "--no-show-signature")
    commit = repo.maybe("--literal-pathspecs", "log", *options, "--", path)
    committed = [replace(entry, path=tip.export.path) for entry in repo.tree(commit, path)] if commit else []
    versions = (StoredExport.in_blob(repo, entry) for entry in (*committed, tip.export))
    return max(versions, key=lambda version: version.saved_at)
