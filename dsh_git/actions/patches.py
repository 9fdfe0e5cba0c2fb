"""What a session did to files, as patches."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git.actions.journals import Found
from dsh_git.git import merging
from dsh_git.redaction.redactor import Rules, mask
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.selection import Selection, path_of
from dsh_git.tracking import workspace
from dsh_git.tracking.journal import Entry
from dsh_git.tracking.states import Change, State

# An entry, its patch, and the whole texts that the patch was cut from.
_Cut = tuple[Entry, bytes, list[bytes]]


@dataclass(frozen=True)
class FilePatch:
    path: str
    patch: str


def diff(found: Found, selection: Selection, rules: Rules) -> list[FilePatch]:
    """Redacted, like all our output. The whole files are read too, since a hunk can lack a secret's name."""
    chosen = [
        entry for entry in selection.choose(found.history.entries) if entry.certain or selection.names(entry)
    ]
    cuts = list(_from_store(found, chosen) if found.shared is None else _from_shared(found, chosen))
    if not cuts:
        return []
    patches = [patch.decode(errors="surrogateescape") for _, patch, _ in cuts]
    context = [side.decode(errors="replace") for _, _, sides in cuts for side in sides]
    masked = mask([patches, context], rules)[0]
    return [FilePatch(path_of(entry), text) for (entry, _, _), text in zip(cuts, masked, strict=True)]


def _from_shared(found: Found, chosen: list[Entry]) -> Iterator[_Cut]:
    keys = {entry.key for entry in chosen}
    for one in found.shared or ():
        change = one.entry.resource.change
        if change and one.entry.key in keys and (one.patch is not None or one.withheld):
            yield one.entry, _file_patch(change, one.patch, f"Contents not shared: {one.withheld}"), []


def _from_store(found: Found, chosen: list[Entry]) -> Iterator[_Cut]:
    with workspace.opened(found.project.repo, found.project.policy) as opened:
        disk = Disk(opened)
        for entry, change in _runs(chosen):
            if not _has_patch(change):
                continue
            states = (change.before, change.after)
            sides = [disk.data(change.path, state) if state.is_stored else b"" for state in states]
            if any(map(merging.is_binary, sides)):
                yield entry, _file_patch(change, None), []
            else:
                yield entry, _file_patch(change, merging.hunks(*sides)), sides


def _runs(entries: list[Entry]) -> list[tuple[Entry, Change]]:
    """Edits to a file are joined, unless someone else changed it between them."""
    by_path: dict[str, list[tuple[Entry, Change]]] = {}
    for entry in entries:
        if change := entry.resource.change:
            runs = by_path.setdefault(change.path, [])
            if runs and runs[-1][1].after == change.before:
                change = Change(change.path, runs.pop()[1].before, change.after)
            runs.append((entry, change))
    return [run for path in sorted(by_path) for run in by_path[path]]


def _has_patch(change: Change) -> bool:
    states = (change.before, change.after)
    is_known = all(state.kind in ("absent", "directory", "file", "link") for state in states)
    return is_known and change.before != change.after and any(state.is_stored for state in states)


def _git_mode(state: State) -> bytes:
    return b"120000" if state.kind == "link" else b"100755" if state.mode & 0o100 else b"100644"


def _quoted(prefix: bytes, path: str) -> bytes:
    name = prefix + os.fsencode(path)
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in name)
    return name if escaped == name else b'"%b"' % escaped


def _file_patch(change: Change, hunks: bytes | None, note: str = "") -> bytes:
    old, new = _quoted(b"a/", change.path), _quoted(b"b/", change.path)
    lines = [b"diff --git %b %b" % (old, new)]
    if not change.before.is_stored:
        old, lines = b"/dev/null", [*lines, b"new file mode " + _git_mode(change.after)]
    elif not change.after.is_stored:
        new, lines = b"/dev/null", [*lines, b"deleted file mode " + _git_mode(change.before)]
    elif _git_mode(change.before) != _git_mode(change.after):
        lines += [b"old mode " + _git_mode(change.before), b"new mode " + _git_mode(change.after)]
    if hunks is None:
        lines.append(note.encode() or b"Binary files %b and %b differ" % (old, new))
    elif hunks:
        lines += [b"--- " + old, b"+++ " + new, hunks.removesuffix(b"\n")]
    return b"\n".join([*lines, b""])
