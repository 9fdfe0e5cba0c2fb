"""From commits and lines to the sessions and prompts behind them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git.actions import catalog, drafting, journals, links
from dsh_git.actions import sessions as host_sessions
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import naming, scrubbing
from dsh_git.exports.document import Export
from dsh_git.git import history, merging
from dsh_git.host import conversation
from dsh_git.refs import sessions
from dsh_git.rollback.selection import path_of
from dsh_git.tracking import patches, workspace


@dataclass
class Behind:
    """`available` says whether this clone has the export."""

    id: str
    title: str = ""
    available: bool = False
    commits: list[str] = field(default_factory=list)


def _shared_journals(project: Project) -> Iterator[journals.Found]:
    for key in sessions.read_all(project.repo):
        with suppress(DshGitError):
            if found := journals.shared(project, key):
                yield found


def _sessions_by_commit(project: Project, commits: list[str]) -> dict[str, list[str]]:
    """From trailers, from committed exports, and from files that are exactly what a session wrote."""
    repo = project.repo
    messages = repo.read_objects(commits)
    found = {commit: links.sessions_named(messages[commit].decode(errors="replace")) for commit in commits}
    # A merge repeats what its branch brought.
    plain = [commit for commit in commits if messages[commit].partition(b"\n\n")[0].count(b"\nparent ") < 2]
    for version in history.versions(repo, plain, *naming.PATHSPECS):
        if session := catalog.from_blob(repo, version.entry, 0).id:
            found[version.commit].append(sessions.key_for(session))
    written = {
        (path_of(one.entry), one.blobs[1]): journal.session
        for journal in _shared_journals(project)
        for one in journal.shared or ()
        if one.patch and one.blobs[1] and "from" not in one.entry.resource.details
    }
    for version in history.versions(repo, plain) if written else ():
        if session := written.get((version.entry.path, version.entry.blob), ""):
            found[version.commit].append(session)
    return {commit: list(dict.fromkeys(keys)) for commit, keys in found.items()}


def log(project: Project, revisions: str) -> list[Behind]:
    if revisions == "HEAD" and project.repo.commit_id("HEAD") is None:
        return []
    commits = history.commits(project.repo, ["--end-of-options", revisions])
    listed = {sessions.key_for(row.id): row for row in catalog.listing(project)}
    behind: dict[str, Behind] = {}
    for commit, keys in _sessions_by_commit(project, commits).items():
        for key in keys:
            row = listed.get(key)
            behind.setdefault(key, Behind(key, row.title if row else "", row is not None)).commits.append(
                commit
            )
    return list(behind.values())


@dataclass(frozen=True)
class Blamed:
    """`session` is None when we do not know."""

    file: str
    line: int
    commit: str | None
    session: str | None = None
    title: str = ""
    turn: int | None = None
    prompt: str = ""


def blame(project: Project, path: str, line: int) -> Blamed:
    commit, original_path, text = _git_blame(project, path, line)
    if commit:
        candidates = _sessions_by_commit(project, [commit])[commit]
    else:
        candidates = [*journals.tracked_sessions(project), *sessions.read_all(project.repo)]
    writers = []
    for session in dict.fromkeys(candidates) if text.strip() else ():
        with suppress(DshGitError):
            writers += [
                (when, turn, session)
                for when, turn in _turns_that_wrote(project, session, original_path, text)
            ]
    if not writers:
        return Blamed(path, line, commit)
    _, turn, session = max(writers)
    if (export := _export_of(project, session)) is None:
        return Blamed(path, line, commit, session, turn=turn)
    prompts = (
        one.text for one in conversation.messages(export.family[0]) if one.role == "user" and one.turn == turn
    )
    return Blamed(path, line, commit, session, export.title, turn, next(prompts, ""))


def _git_blame(project: Project, path: str, line: int) -> tuple[str | None, str, bytes]:
    if not (file := project.repo.root / path).is_file():
        raise DshGitError(f"{path}: no such file")
    lines = file.read_bytes().removesuffix(b"\n").split(b"\n")
    if not 1 <= line <= len(lines):
        raise UsageError(f"{path} has {len(lines)} lines")
    options = ("-c", "core.quotePath=false", "blame", "--porcelain", "--no-textconv", f"-L{line},{line}")
    rows = (project.repo.maybe(*options, "--", path) or "0").split("\n")
    commit = rows[0].partition(" ")[0]
    original = next((row.removeprefix("filename ") for row in rows if row.startswith("filename ")), path)
    return commit if commit.strip("0") else None, original, lines[line - 1].rstrip(b"\r")


def _turns_that_wrote(project: Project, session: str, path: str, text: bytes) -> Iterator[tuple[float, int]]:
    found = journals.private(project, session) or journals.shared(project, session)
    if found and found.shared is None:
        with workspace.opened(found.project.repo, project.policy) as opened:
            for entry in found.history.entries:
                change = entry.resource.change
                if change and change.path == path and entry.certain and "from" not in entry.resource.details:
                    before, after = (
                        opened.contents.read(one.content) if one.is_stored else b""
                        for one in (change.before, change.after)
                    )
                    if (
                        before is not None
                        and after
                        and text in patches.changed_lines(merging.hunks(before, after), b"+")
                    ):
                        yield entry.time, entry.turn
        return
    here = [
        one
        for one in (found.shared if found else None) or ()
        if path_of(one.entry) == path and one.entry.certain
    ]
    for one in here:
        if text in patches.changed_lines(one.patch or b"", b"+") and "from" not in one.entry.resource.details:
            yield one.entry.time, one.entry.turn
    # Without a patch, the edit tools' own arguments still tell.
    if (not found or any(one.withheld for one in here)) and (export := _export_of(project, session)):
        for turn in conversation.turns_that_typed(export.family[0].events, path, os.fsdecode(text)):
            yield 0, turn


def _export_of(project: Project, session: str) -> Export | None:
    with suppress(DshGitError):
        if shared := next(
            (one for one in catalog.everything(project) if sessions.key_for(one.id) == session), None
        ):
            scrubbing.scrub(export := shared.read(), project.rules)
            return export
        if family := host_sessions.find_anywhere(project, session):
            return drafting.draft(project, family, attachments=False).export
    return None
