"""The sessions behind a range of commits."""

import fnmatch
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import files, links, refs
from dsh_git.errors import DshGitError
from dsh_git.git import history
from dsh_git.journal import Selection
from dsh_git.links import Authorship
from dsh_git.review import log_edits
from dsh_git.sessions import Catalog, Session


@dataclass
class LinkedSession:
    """A session behind some commits. `available` says whether this clone has it, saved or not."""

    id: str
    title: str = ""
    available: bool = False
    commits: list[str] = field(default_factory=list)
    saved_by: str = ""
    saved_at: int = 0


def log(catalog: Catalog, revisions: str, paths: Sequence[str] = ()) -> list[LinkedSession]:
    """Return the sessions behind these revisions, or only those that changed these paths."""
    repo = catalog.project.repo
    if revisions == "HEAD" and repo.commit_id("HEAD") is None:
        return []
    # As in Git, a path may be a pattern. It goes by the files that are tracked now.
    patterns = [path for path in paths if re.search(r"[*?[]", path)]
    matching = [file for pattern in patterns for file in fnmatch.filter(repo.tracked_paths(), pattern)]
    paths = [*paths, *matching]
    commits = history.commits(repo, ["--end-of-options", revisions], paths)
    return sessions_behind(catalog, commits, paths)


def sessions_behind(catalog: Catalog, commits: list[str], paths: Sequence[str] = ()) -> list[LinkedSession]:
    """Return the sessions behind these commits, with the newest commit's first."""
    by_commit = keys_by_commit(catalog, commits, paths)
    ids = _ids_by_key(catalog)
    lacking = [commit for commit, keys in by_commit.items() if any(key not in ids for key in keys)]
    if lacking:
        catalog.add_exports_of(lacking)
        ids = _ids_by_key(catalog)
    linked: dict[str, LinkedSession] = {}
    for commit, keys in by_commit.items():
        for key in keys:
            if key not in linked:
                linked[key] = _described(catalog, key, ids.get(key))
            linked[key].commits.append(commit)
    return list(linked.values())


def _ids_by_key(catalog: Catalog) -> dict[str, str]:
    return {refs.key_for(name): name for name in (*catalog.tracked_ids, *catalog.newest_exports)}


def _described(catalog: Catalog, key: str, session_id: str | None) -> LinkedSession:
    if session_id is None:
        return LinkedSession(key)
    described = LinkedSession(key, catalog.session(session_id).title, available=True)
    if saved := catalog.summaries.get(session_id):
        described.saved_by = saved.saved_by
        described.saved_at = saved.saved_at
    return described


def newest_behind(catalog: Catalog, commits: list[str]) -> Session | None:
    """Return the session to go on with: of the saved ones behind these commits, the last one saved."""
    catalog.add_exports_of(commits)
    saved = [linked for linked in sessions_behind(catalog, commits) if linked.saved_at]
    saved = [linked for linked in saved if not catalog.session_with_key(linked.id).is_retracted]
    newest = max(saved, key=lambda linked: linked.saved_at, default=None)
    return catalog.session_with_key(newest.id) if newest else None


def keys_by_commit(catalog: Catalog, commits: list[str], paths: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the ref keys of the sessions that each commit names, or whose changes it holds."""
    authorship = Authorship(catalog)
    named = links.named_by(catalog.project, commits)
    keys = {key for found in named.values() for key in found}
    wanted = {key for key in keys if not paths or _may_have_edited(catalog, authorship, key, paths)}

    def is_wanted(path: str) -> bool:
        return not paths or "." in paths or files.is_within(path, set(paths))

    held = links.turns_by_commit(catalog.project.repo, authorship, commits, is_wanted)
    by_commit = {}
    for commit in commits:
        named_and_wanted = [key for key in named[commit] if key in wanted]
        by_commit[commit] = list(dict.fromkeys([*named_and_wanted, *held[commit]]))
    return by_commit


def _may_have_edited(catalog: Catalog, authorship: Authorship, key: str, paths: Sequence[str]) -> bool:
    """Tell whether a session changed these paths without a patch here, as far as this clone can tell."""
    selection = Selection(paths=() if "." in paths else tuple(paths))
    if work := authorship.works.get(key):
        return any(entry.withheld for entry in selection.choose(work.history.entries))
    with suppress(DshGitError):  # One that cannot be read is listed, since it may have.
        session = catalog.session(key)
        return not session.export or bool(log_edits.edits_in_log(session, selection))
    return True
