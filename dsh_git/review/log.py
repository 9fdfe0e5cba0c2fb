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
from dsh_git.sessions import Catalog


@dataclass
class LinkedSession:
    """`available` says whether this clone has the session, saved or not."""

    id: str
    title: str = ""
    available: bool = False
    commits: list[str] = field(default_factory=list)


def log(catalog: Catalog, revisions: str, paths: Sequence[str] = ()) -> list[LinkedSession]:
    repo = catalog.project.repo
    if revisions == "HEAD" and repo.commit_id("HEAD") is None:
        return []
    # As in Git, a path may be a pattern. It goes by the files that are tracked now.
    patterns = [path for path in paths if re.search(r"[*?[]", path)]
    paths = [
        *paths,
        *(file for pattern in patterns for file in fnmatch.filter(repo.tracked_paths(), pattern)),
    ]
    commits = history.commits(repo, ["--end-of-options", revisions], paths)
    ids = {refs.key_for(name): name for name in (*catalog.tracked_ids, *catalog.newest_exports)}
    linked: dict[str, LinkedSession] = {}
    for commit, keys in keys_by_commit(catalog, commits, paths).items():
        for key in keys:
            if key not in linked:
                linked[key] = LinkedSession(
                    key, catalog.session(ids[key]).title if key in ids else "", key in ids
                )
            linked[key].commits.append(commit)
    return list(linked.values())


def keys_by_commit(catalog: Catalog, commits: list[str], paths: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the ref keys of the sessions that each commit names, or whose changes it holds."""
    authorship = Authorship(catalog)
    named = links.named_by(catalog.project, commits)
    keys = {key for found in named.values() for key in found}
    wanted = {key for key in keys if not paths or _edited(catalog, authorship, key, paths)}

    def is_wanted(path: str) -> bool:
        return not paths or "." in paths or files.is_within(path, set(paths))

    held = links.sessions_by_commit(catalog.project.repo, authorship, commits, is_wanted)
    return {
        commit: list(dict.fromkeys([*(key for key in named[commit] if key in wanted), *held[commit]]))
        for commit in commits
    }


def _edited(catalog: Catalog, authorship: Authorship, key: str, paths: Sequence[str]) -> bool:
    """For a session with no patches here, whether it changed these paths as far as this clone can tell."""
    selection = Selection(paths=() if "." in paths else tuple(paths))
    if work := authorship.works.get(key):
        return any(entry.withheld for entry in selection.choose(work.history.entries))
    with suppress(DshGitError):
        session = catalog.session(key)
        return not session.export or bool(log_edits.edits_in_log(session, selection))
    return True
