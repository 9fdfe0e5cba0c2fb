"""What a session did to files, as patches."""

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from dsh_git import git, redaction
from dsh_git.journal import states
from dsh_git.journal.history import Entry, History
from dsh_git.journal.selection import Selection
from dsh_git.journal.states import Change, Copied, File, State, Symlink
from dsh_git.messages import Reason
from dsh_git.redaction import Rules


@dataclass(frozen=True)
class FilePatch:
    path: str
    patch: str


@dataclass(frozen=True)
class _Hunks:
    """One change's patch, without a header.

    `hunks` is None for a binary or withheld file. `texts` are the whole files, where we have them.
    """

    change: Change
    hunks: bytes | None
    texts: list[bytes] = field(default_factory=list)
    withheld: Reason | None = None


def diff(
    history: History, selection: Selection, rules: Rules, undone: Container[str] = ()
) -> list[FilePatch]:
    """Return the patches of the selected changes, redacted like all our output.

    The whole files are read too, since a hunk can lack a secret's name.
    """
    chosen = [entry for entry in selection.choose(history.entries) if entry.certain or selection.names(entry)]
    chosen = [entry for entry in chosen if entry.key not in undone and not entry.is_set_aside]
    found = list(_shared_hunks(chosen) if history.is_shared else _own_hunks(history, chosen))
    if not found:
        return []
    patches = [_with_header(part).decode(errors="surrogateescape") for part in found]
    context = [text.decode(errors="replace") for part in found for text in part.texts]
    masked = redaction.mask([patches, context], rules)[0]
    return [FilePatch(part.change.path, text) for part, text in zip(found, masked, strict=True)]


def shared_patches(history: History, rules: Rules) -> list[tuple[Entry, FilePatch]]:
    """Return every entry of a shared journal with its patch, redacted.

    One that changed no file's contents has an empty patch.
    """
    parts = [next(_shared_hunks([entry]), None) for entry in history.entries]
    texts = [_with_header(part).decode(errors="surrogateescape") if part else "" for part in parts]
    names = [entry.resource.name for entry in history.entries]
    if not names:
        return []
    masked_names, masked_texts = redaction.mask([names, texts], rules)
    patches = map(FilePatch, masked_names, masked_texts)
    return list(zip(history.entries, patches, strict=True))


def hunks_by_entry(history: History, entries: list[Entry]) -> Iterator[tuple[Entry, bytes]]:
    """Yield each entry with its own patch, not redacted. A binary or withheld file has an empty one."""
    if history.is_shared:
        yield from ((entry, entry.patch or b"") for entry in entries)
        return
    texts = []
    with history.any_project().store.database() as database:
        for entry in entries:
            if change := entry.change:
                sides = [states.data_of(side, database.contents) for side in change.sides]
                texts.append((entry, sides))
    for entry, sides in texts:
        is_binary = any(map(git.is_binary, sides))
        yield entry, b"" if is_binary else git.patches.between(*sides)


def _shared_hunks(entries: list[Entry]) -> Iterator[_Hunks]:
    for entry in entries:
        if entry.change and (entry.patch is not None or entry.withheld):
            yield _Hunks(entry.change, entry.patch, withheld=entry.withheld)


def _joined_changes(entries: list[Entry]) -> list[Change]:
    """Return the entries' changes by worktree and path, made one wherever nobody else came between them."""
    changes = []
    for prefix in sorted({entry.prefix for entry in entries}):
        runs = states.joined([entry.change for entry in entries if entry.change and entry.prefix == prefix])
        for path in sorted(runs):
            changes += [Change(prefix + path, change.before, change.after) for change in runs[path]]
    return changes


def _own_hunks(history: History, entries: list[Entry]) -> Iterator[_Hunks]:
    changes = _joined_changes(entries)
    with history.any_project().store.database() as database:
        for change in changes:
            if not change.contents or any(map(states.why_uncovered, change.sides)):
                continue
            texts = [
                database.contents.require(side.content, change.path) if isinstance(side, Copied) else b""
                for side in change.sides
            ]
            if any(map(git.is_binary, texts)):
                yield _Hunks(change, hunks=None)
            else:
                yield _Hunks(change, hunks=git.patches.between(*texts), texts=texts)


def _with_header(part: _Hunks) -> bytes:
    """Return a whole patch, as Git would print it.

    Git writes a header only from whole files, which a shared journal lacks. libgit2's would also lose
    the modes, and spell every Chinese name in octal.
    """
    change = part.change
    old = _quoted(b"a/", change.path)
    new = _quoted(b"b/", change.path)
    lines = [b"diff --git %b %b" % (old, new)]
    if not isinstance(change.before, Copied):
        old = b"/dev/null"
        lines.append(b"new file mode " + _git_mode(change.after))
    elif not isinstance(change.after, Copied):
        new = b"/dev/null"
        lines.append(b"deleted file mode " + _git_mode(change.before))
    elif _git_mode(change.before) != _git_mode(change.after):
        lines += [b"old mode " + _git_mode(change.before), b"new mode " + _git_mode(change.after)]
    if part.withheld:
        lines.append(str(Reason("contents-not-shared", why=part.withheld)).encode(errors="replace"))
    elif part.hunks is None:
        lines.append(b"Binary files %b and %b differ" % (old, new))
    elif part.hunks:
        lines += [b"--- " + old, b"+++ " + new, part.hunks.removesuffix(b"\n")]
    return b"\n".join([*lines, b""])


def _git_mode(state: State) -> bytes:
    if isinstance(state, Symlink):
        return b"120000"
    return b"100755" if isinstance(state, File) and state.is_executable else b"100644"


def _quoted(prefix: bytes, path: str) -> bytes:
    """Return a path as a patch names it, in quotes if it has a control character, a quote or a backslash."""
    name = prefix + os.fsencode(path)
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in name)
    return name if escaped == name else b'"%b"' % escaped
