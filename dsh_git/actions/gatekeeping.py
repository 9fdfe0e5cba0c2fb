"""What the pre-commit, pre-push and pre-receive hooks do."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dsh_git.actions import check, redact
from dsh_git.actions.check import Report
from dsh_git.actions.clean_cache import CleanCache
from dsh_git.actions.examine import Problem, Source, examine
from dsh_git.actions.project import Project, rules_for
from dsh_git.actions.redact import Redacted
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.git import history, writing
from dsh_git.git.repository import FILE_MODES, Entry, Repository
from dsh_git.refs import sessions


@dataclass
class CommitGate:
    redacted: list[Redacted] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def before_commit(project: Project) -> CommitGate:
    """Redact what is staged, so that the commit can go ahead at once."""
    gate, cache = CommitGate(), CleanCache(project)
    for source, blob in check.staged_sources(project.repo).items():
        if source.mode not in FILE_MODES or not cache.has(
            source.path.removeprefix(f"{naming.FOLDER}/"), blob
        ):
            _redact_staged(project, source, blob, gate)
    return gate


def _indexes(repo: Repository) -> list[Path]:
    """The index being committed, and for `commit PATH` also the one that Git will keep afterwards."""
    committed = Path(history.index_environment().get("GIT_INDEX_FILE", repo.git_dir / "index"))
    kept = repo.git_dir / "index.lock"
    return [committed, kept] if committed.name.startswith("next-index-") and kept.exists() else [committed]


def _redact_staged(project: Project, source: Source, blob: str, gate: CommitGate) -> None:
    repo, found = project.repo, examine(source, project.rules, to_fix=True)
    gate.problems += found.unfixable
    if found.unfixable or not found.problems or not found.export:
        return
    on_disk = repo.root / source.path
    name = redact.clean_name(found.export, on_disk.parent) if found.name_leaks else None
    path = str(PurePosixPath(source.path).with_name(name)) if name else source.path
    export = redact.fixed(found)
    clean_blob = writing.writer(repo).blob(b"".join(export.chunks())) if export else blob
    for index in _indexes(repo):
        if history.indexed(repo, index, source.path) == blob:
            history.restage(repo, index, {source.path: None, path: Entry(path, source.mode, clean_blob)})
    gate.redacted.append(Redacted(found.file, dict(found.scrubbed.kinds), name))
    # The file is redacted separately, so that its unstaged edits stay, and stay unstaged.
    try:
        if os.path.lexists(on_disk):
            redact.redact_file(on_disk, project.rules, rename_to=name)
    except DshGitError as error:
        gate.notices.append(f"the staged copy is redacted, but the file is not: {error.message}")


@dataclass(frozen=True)
class Update:
    ref: str
    old: str | None
    new: str | None

    @classmethod
    def of(cls, ref: str, old: str, new: str) -> "Update":
        return cls(ref, old if old.strip("0") else None, new if new.strip("0") else None)


def before_push(project: Project, remote: str, updates: Iterable[Update]) -> Report:
    repo, report = project.repo, Report()
    is_named = remote in repo.text("remote").splitlines()
    for update in updates:
        if not update.new:
            continue
        is_session = update.ref.startswith(sessions.NAMESPACE)
        known = [f"^{update.old}"] if update.old and repo.commit_id(update.old) else []
        # What the remote's other branches hold has already left.
        known += ["--not", f"--remotes={remote}"] if is_named and not is_session else []
        commits = history.commits(repo, [update.new, *known])
        if is_session:
            _check_session_update(report, repo, update)
            check.check_saves(report, repo, commits, project.rules, CleanCache(project))
        elif history.versions(repo, commits, *naming.PATHSPECS):
            check.check_commits(report, repo, commits, project.rules, CleanCache(project))
    return report


def before_receive(repo: Repository, updates: Iterable[Update]) -> Report:
    """The policy is the one that the server already has, so a push cannot excuse itself."""
    report = Report()
    rules = rules_for(repo, check.policy_at(repo, repo.commit_id("HEAD")))
    for update in updates:
        commits = history.commits(repo, [update.new, "--not", "--all"]) if update.new else []
        if update.ref.startswith(sessions.NAMESPACE):
            _check_session_update(report, repo, update)
            known = [f"^{update.old}"] if update.old else []
            check.check_saves(
                report, repo, history.commits(repo, [update.new, *known]) if update.new else [], rules
            )
        else:
            check.check_commits(report, repo, commits, rules)
    return report


def _check_session_update(report: Report, repo: Repository, update: Update) -> None:
    """A session's history only grows, except by a retraction, and a retracted one never comes back."""
    report.refs += 1
    own_ref = sessions.LOCAL + update.ref.rpartition("/")[2]
    # A mirror push sends tracking refs too, which the server must hold to the session's own ref.
    current = sessions.targets(repo, own_ref).get(own_ref) if repo.bare else update.old
    saves = sessions.saves(repo, filter(None, (current, update.new)))
    old, new = saves.get(current or ""), saves.get(update.new or "")
    if update.new and not new:
        problem = "a session ref must point at a commit"
    elif current and not old:
        problem = "the remote has a version of this session that you have not fetched"
    elif old and old.retraction and not new and update.ref == own_ref:
        problem = "a retraction cannot be deleted"
    elif (
        old
        and new
        and old.supersedes(new)
        and not (new.retraction and repo.commit_id(f"{new.commit}~") is None)
    ):
        problem = "this session was retracted"
    else:
        return
    report.problems.append(Problem(update.ref, "invalid", problem, "run `git dsh fetch`"))
