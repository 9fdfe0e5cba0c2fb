"""The journal that goes with a save: the last save's changes, and then the new ones."""

import os
from collections.abc import Iterable
from dataclasses import replace
from math import inf

from dsh_git import journal, jsontext, recordfile, redaction, refs, rollback
from dsh_git.errors import DshGitError
from dsh_git.exports import Export
from dsh_git.git import Repository
from dsh_git.host import hidden_turns
from dsh_git.journal import History, PushedLines
from dsh_git.journal.shared import NoPatchReason
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.privacy import Passages
from dsh_git.project import Project
from dsh_git.redaction import Rules
from dsh_git.save import taken_out_text
from dsh_git.save.last_save import LastSave
from dsh_git.save.places import Sources
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import Session

_SHORTEST_TELLING_LINE = 12


def private_history(session: Session, notices: list[Reason]) -> History | None:
    """Return the private journal, with all its worktrees. If it cannot be read, a notice says why."""
    try:
        history = journal.private.read(session.project, session.id)
    except DshGitError as error:
        notices.append(Reason("journal-not-shared", why=error.reason))
        return None
    return history.joined() if history and history.baseline else None


def last_journal(project: Project, last: LastSave, notices: list[Reason]) -> Object | None:
    """Return the last save's journal. One that cannot be read adds nothing, and a notice says so."""
    if not (last.tip and last.tip.journal):
        return None
    try:
        document = journal.shared.read_document(project, last.tip.journal)
        journal.shared.require_well_formed(document)
    except DshGitError as error:
        if not last.is_sealed_for_others:  # Then we never could open it.
            notices.append(Reason("last-journal-unreadable", why=error.reason))
        return None
    return document


def build(
    history: History | None, earlier: Object | None, export: Export, rules: Rules, last_turn: float
) -> Object | None:
    """Join the rows of the private journal to those that only the last save still has."""
    if not history and not earlier:
        return None
    entries = history.entries if history else []
    first_turn = min((entry.turn for entry in entries), default=last_turn + 1)
    earlier_rows = earlier["changes"] if earlier else []
    carried = [dict(row) for row in earlier_rows if row["turn"] < first_turn]
    _withhold_secrets(carried, rules)
    own = _rows_of(history, export.id, rules, last_turn) if history else []
    _keep_withheld(own, earlier_rows, rules)
    document = {"version": journal.shared.VERSION, "session": export.id, "changes": carried + own}
    if earlier and (carried or earlier_rows == document["changes"]):
        base = earlier.get("base")
    elif history:
        base = next(part.first_commit for part in history.parts or [history] if part.is_main)
    else:
        base = None
    return {"base": base, **document} if base else document


def with_gaps(
    document: Object,
    earlier: Object | None,
    session: Session,
    sources: Sources,
    *,
    saved_turns: int,
    last_turn: float,
) -> Object:
    """Add the turns whose changes the journal may lack, so that a teammate's rollback names them too."""
    history = sources.history or History(session.id, session.project, baseline=None)
    gaps = list(history.gaps)
    if sources.logs.current:
        conversation, *subagents = sources.logs.current
        # Where the private journal has begun anew, as in a new clone, the last save's speaks for its turns.
        carried = min(saved_turns, min(history.turns, default=inf) - 1) if earlier else 0
        logged = rollback.untracked_turns.in_logs(session, history, conversation, subagents)
        gaps += [gap for gap in logged if (gap.turn or 0) > carried]
    turns = {gap.turn for gap in gaps if gap.hides_changes and gap.turn and gap.turn <= last_turn}
    turns.update(journal.shared.gaps(earlier or {}))
    return document | {"gaps": sorted(turns)} if turns else document


def with_pushed_lines(
    document: Object | None, earlier: Object | None, new: Iterable[PushedLines], session_id: str, rules: Rules
) -> Object | None:
    """Add the digests of pushed lines, for each change whose patch the journal lacks."""
    rows = document["changes"] if document else []
    with_patch = {identity(row) for row in rows if "patch" in row}
    digests: dict[tuple[str, int, int], list[int]] = {}
    for pushed in (*journal.shared.pushed_lines(earlier or {}), *new):
        change = (pushed.path, pushed.turn, pushed.time)
        if change not in with_patch:
            digests[change] = sorted({*digests.get(change, []), *pushed.digests})
    paths = [path for path, _, _ in digests]
    clean_paths = set(redaction.mask(paths, rules)) if paths else set()
    kept = [PushedLines(*change, found) for change, found in digests.items() if change[0] in clean_paths]
    if not kept:
        return document
    empty = {"version": journal.shared.VERSION, "session": session_id, "changes": []}
    return (document or empty) | {"pushedLines": recordfile.encode(kept)}


def _rows_of(history: History, session_id: str, rules: Rules, last_turn: float) -> list[Object]:
    """Return the private journal's rows. What Git would publish is judged in each change's own worktree."""
    rows = []
    for part in history.parts or [history]:
        rows += _rows_in_worktree(part, session_id, rules, last_turn)
    if history.parts:
        rows.sort(key=lambda row: (row["turn"], row["time"]))
    return rows


def _rows_in_worktree(history: History, session_id: str, rules: Rules, last_turn: float) -> list[Object]:
    assert history.baseline is not None
    project = history.any_project()
    repo = project.repo
    base = history.baseline.head
    changed = [entry for entry in history.entries if entry.change]
    missing = {entry.path for entry in changed if not os.path.lexists(repo.root / entry.path)}
    tracked = repo.tracked_paths() | _tracked_elsewhere(repo, missing, base)
    committed = set(repo.blob_ids(f"{entry.head or base}:{entry.path}" for entry in changed).values())
    undone = rollback.undone(history)
    standing = [entry for entry in history.entries if entry.key not in undone and entry.turn <= last_turn]
    standing = [entry for entry in standing if entry.change or history.is_main]
    with project.store.database() as database:
        document = journal.shared_builder.build(
            standing, session_id, database.contents, tracked, committed, rules
        )
    return jsontext.objects(jsontext.parse(jsontext.dump(document["changes"])))  # As they will read back.


def _tracked_elsewhere(repo: Repository, paths: set[str], base: str | None) -> set[str]:
    """Return those of these paths that Git tracked when the session began, or tracks on another branch."""
    if not paths:
        return set()
    commits = {*refs.targets(repo, "refs/heads/").values(), *filter(None, [base])}
    present = repo.blob_ids(f"{commit}:{path}" for commit in commits for path in paths)
    return {name.partition(":")[2] for name in present}


def _withhold(row: Object, why: NoPatchReason) -> None:
    if "patch" in row:
        del row["patch"]
        row.pop("blobs", None)
        row["withheld"] = why.value


def withhold_private(document: Object, private_files: set[str], private_lines: Passages) -> None:
    """Take out each patch of a private file, and each that has a line of one."""
    for row in document["changes"]:
        if row["name"] in private_files or (private_lines and private_lines.found_in(row.get("patch", ""))):
            _withhold(row, NoPatchReason.HOLDS_PRIVATE_TEXT)


def _withhold_secrets(rows: list[Object], rules: Rules) -> None:
    masked = redaction.mask([dict(row) for row in rows], rules) if rows else []
    for row, clean in zip(rows, masked, strict=True):
        if row != clean:
            row.update(clean)
            _withhold(row, NoPatchReason.HOLDS_SECRET)


def _keep_withheld(rows: list[Object], earlier_rows: list[Object], rules: Rules) -> None:
    """Keep out each patch that held a secret or private text, though the file that told us is gone."""
    lasting = (NoPatchReason.HOLDS_SECRET, NoPatchReason.HOLDS_PRIVATE_TEXT)
    withheld = {identity(row): row["withheld"] for row in earlier_rows if row.get("withheld") in lasting}
    for row in rows:
        why = withheld.get(identity(row))
        has_allowed_value = any(value in row.get("patch", "") for value in rules.policy.allow)
        is_allowed_now = why == NoPatchReason.HOLDS_SECRET and has_allowed_value
        if why and not is_allowed_now:
            _withhold(row, NoPatchReason(why))


def identity(row: Object) -> tuple[str, int, int]:
    """Return what tells a change from every other, in all of a session's saves."""
    return row["name"], row["turn"], row["time"]


def hide(document: Object, export: Export, removed: list[str], history: History | None) -> Object:
    """Return the journal without the hidden turns, and without any patch that shows what is hidden.

    A later patch may have a hidden turn's lines as its context.
    """
    turns = hidden_turns.marked(export.conversation)
    lines = _lines_added_in(set(turns), document, history)
    matcher = Matcher(removed)
    rows = []
    for row in document["changes"]:
        if row["turn"] in turns:
            continue
        row = dict(row)
        patch = row.get("patch") or ""
        name = matcher.replace(row["name"])
        has_hidden_line = any(line[1:].strip() in lines for line in patch.split("\n"))
        if name != row["name"] or has_hidden_line or matcher.found_in(patch):
            _withhold(row, NoPatchReason.HOLDS_HIDDEN_TEXT)
        row["name"] = name
        row["details"] = {
            key: matcher.replace(value) if isinstance(value, str) else value
            for key, value in row["details"].items()
        }
        rows.append(row)
    shown = document | {"changes": rows}
    if pushed := document.get("pushedLines"):
        shown["pushedLines"] = [
            one for one in pushed if one["turn"] not in turns and not matcher.found_in(one["path"])
        ]
    return shown


def _lines_added_in(turns: set[int], document: Object, history: History | None) -> set[str]:
    """Return the lines that these turns added, as far as they are telling."""
    patches = [row.get("patch") or "" for row in document["changes"] if row["turn"] in turns]
    if history and turns:
        entries = [entry for entry in history.entries if entry.turn in turns and entry.resource.IS_IN_FILES]
        patches += [patch.decode(errors="replace") for _, patch in journal.hunks_by_entry(history, entries)]
    added = {line[1:].strip() for patch in patches for line in patch.split("\n") if line.startswith("+")}
    return {line for line in added if len(line) >= _SHORTEST_TELLING_LINE and taken_out_text.is_telling(line)}


def with_found_values(rules: Rules, values: list[str], ordinary: set[str]) -> Rules:
    """Return rules that know the values which the export hides. One may also stand, unnamed, in a patch."""
    return replace(rules, known=rules.known | set(values), ordinary=rules.ordinary | ordinary)
