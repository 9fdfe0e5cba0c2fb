"""After `install --auto`: a commit saves the sessions whose changes it holds, and a push takes their refs."""

import re
from dataclasses import dataclass, field

from dsh_git import checking, refs, sharing, tracking
from dsh_git.checking import RefUpdate
from dsh_git.errors import explain
from dsh_git.git import FILE_MODES, TreeEntry, history
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.review import links
from dsh_git.sessions import Catalog
from dsh_git.system import processes


@dataclass
class Done:
    saved: list[sharing.Saved] = field(default_factory=list)
    pushed: list[str] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)


def save_for_commit(project: Project) -> Done:
    """No failure here stops the commit."""
    done, catalog = Done(), Catalog(project)
    try:
        found = links.sessions_in_staged(project, tracking.observe_running_calls(project))
    except Exception as error:
        return Done(notices=[Reason("auto-save-failed", session="-", why=explain(error).reason)])
    for session in (session for session in map(catalog.session, found) if session.logs):
        try:
            done.saved.append(saved := sharing.save(session, sharing.SaveOptions()))
            if saved.file:
                _stage(project, saved.file, session.ref_key)
        except Exception as error:
            done.notices.append(Reason("auto-save-failed", session=session.id, why=explain(error).reason))
    return done


def _stage(project: Project, path: str, key: str) -> None:
    repo = project.repo
    tip = refs.read(repo, key).newest(repo)
    assert tip is not None and tip.export is not None
    for index in checking.indexes_of_commit(repo):
        history.restage(repo, index, {path: TreeEntry(path, FILE_MODES[0], tip.export.blob)})


def push_along(project: Project, remote: str, updates: list[RefUpdate]) -> Done:
    """Without --auto nothing is sent, and there is one hint if a ref is behind."""
    repo, catalog = project.repo, Catalog(project)
    tips = [update.new for update in updates if update.new and not update.ref.startswith(refs.NAMESPACE)]
    if (
        not tips
        or remote != refs.chosen_remote(repo)
        or len(tips) < len([update for update in updates if update.new])
    ):
        return Done()
    waiting = {key for key, ref in catalog.session_refs.items() if ref.is_waiting(repo)}
    commits = history.commits(repo, [*tips, "--not", f"--remotes={remote}"]) if waiting else []
    keys = sorted(
        waiting.intersection(key for named in links.named_by(repo, commits).values() for key in named)
    )
    if not keys or _is_dry_run():
        return Done()
    if not project.store.is_automatic():
        return Done(notices=[Reason("ref-is-behind")])
    try:
        outcomes = sharing.push(
            catalog, [*map(catalog.session, keys)], dry_run=False, push_deleted=lambda _: False
        )
    except Exception as error:
        return Done(notices=[Reason("auto-push-failed", session=", ".join(keys), why=explain(error).reason)])
    failures = [
        Reason("auto-push-failed", session=outcome.name, why=outcome.error.reason)
        for outcome in outcomes
        if outcome.error
    ]
    return Done(pushed=[outcome.name for outcome in outcomes if outcome.result], notices=failures)


def _is_dry_run() -> bool:
    """Git does not tell a hook, and a push that starts in one would really publish."""
    pushes = (words for words in processes.ancestors_command_lines() if "push" in words)
    words = next(pushes, ["push", "--dry-run"])
    return any(
        re.fullmatch(r"--dr[a-z-]*|-[a-zA-Z]*n[a-zA-Z]*", word) for word in words[words.index("push") :]
    )
