"""What the pre-commit, pre-push and pre-receive hooks do."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dsh_git import git, refs
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.gate import check, checked_files, sizes
from dsh_git.gate.check import CheckReport
from dsh_git.gate.checked_files import CheckedFile
from dsh_git.gate.clean_cache import CleanCache
from dsh_git.gate.file_check import Problem, examine_own
from dsh_git.gate.push_target import PushTarget
from dsh_git.gate.redact_plan import Redacted, RedactPlan, clean_name, export_to_write
from dsh_git.git import FILE_MODES, Repository, TreeEntry, history
from dsh_git.messages import Reason
from dsh_git.project import Project, policy_at, rules_for
from dsh_git.sessions import StoredExport


@dataclass
class CommitGate:
    """What the pre-commit hook did, and the problems that stop the commit."""

    redacted: list[Redacted] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)


def before_commit(project: Project) -> CommitGate:
    """Redact what is staged, so that the commit can go ahead at once."""
    gate = CommitGate()
    cache = CleanCache(project)
    for source in checked_files.staged_sources(project.repo):
        if source.mode not in FILE_MODES or not cache.has(source.path, source.blob):
            _redact_staged(project, source, gate)
        if sizes.would_be_refused(project.repo, source.size):
            file = file_names.cautious(source.path)
            problem = Problem(file, "invalid", Reason("forge-would-refuse"), Reason("fix-too-large"))
            gate.problems.append(problem)
    return gate


def indexes_of_commit(repo: Repository) -> list[Path]:
    """Return the index being committed, and for `commit PATH` also the one that Git keeps afterwards."""
    committed = Path(history.index_environment().get("GIT_INDEX_FILE", repo.git_dir / "index"))
    kept = repo.git_dir / "index.lock"
    return [committed, kept] if committed.name.startswith("next-index-") and kept.exists() else [committed]


def _redact_staged(project: Project, source: CheckedFile, gate: CommitGate) -> None:
    repo = project.repo
    examination = examine_own(source, project, to_fix=True)
    gate.problems += examination.unfixable
    if examination.unfixable or not examination.problems or not examination.export:
        return
    on_disk = repo.root / source.path
    name = clean_name(examination.export, on_disk.parent) if examination.name_leaks else None
    path = str(PurePosixPath(source.path).with_name(name)) if name else source.path
    export = export_to_write(examination)
    clean_blob = git.writer(repo).blob(b"".join(export.chunks())) if export else source.blob
    for index in indexes_of_commit(repo):
        if history.indexed(repo, index, source.path) == source.blob:
            history.restage(repo, index, {source.path: None, path: TreeEntry(path, source.mode, clean_blob)})
    gate.redacted.append(Redacted(examination.file, dict(examination.scrubbed.kinds), name))
    # The file is redacted separately, so that its unstaged edits stay, and stay unstaged.
    try:
        if os.path.lexists(on_disk):
            RedactPlan(on_disk, project.rules, rename_to=name).run()
    except DshGitError as error:
        gate.notices.append(Reason("only-staged-redacted", why=error.reason))


@dataclass(frozen=True)
class RefUpdate:
    """One ref that a push changes. `old` is None if it creates the ref, and `new` if it deletes it."""

    ref: str
    old: str | None
    new: str | None

    @classmethod
    def of(cls, ref: str, old: str, new: str) -> "RefUpdate":
        """Read what Git gives a hook, where zeros stand for no commit."""
        return cls(ref, old if old.strip("0") else None, new if new.strip("0") else None)


def before_push(
    project: Project, target: PushTarget, updates: Sequence[RefUpdate]
) -> tuple[CheckReport, list[CheckedFile]]:
    """Scan what a push sends. Also returns the files that the remote does not have yet."""
    repo = project.repo
    report = CheckReport()
    ours = ["--not", f"--glob={refs.LOCAL}*", f"--glob={refs.NAMESPACE}remotes/*"]
    of_forks = set(history.commits(repo, [f"--glob={refs.FORKS}*", *ours]))
    trees = refs.saves(repo, (update.new for update in updates if update.new))
    saves = {commit for commit, tree in trees.items() if _is_save(repo, tree)}
    of_sessions = []
    of_code = []
    for update in updates:
        if not update.new:
            if update.ref.startswith(refs.LOCAL):
                _check_session_update(report, repo, update)
        elif update.ref.startswith(refs.FORKS) or update.new in of_forks:
            fix = Reason("fix-forks-session", prefix=refs.FORKS)
            report.problems.append(Problem(update.ref, "invalid", Reason("forks-session-stays"), fix))
        elif update.ref.startswith(refs.NAMESPACE) or update.new in saves:
            _check_session_update(report, repo, update)
            of_sessions.append(update)
        else:
            of_code.append(update)
    leaving = _check_saves(report, project, target, of_sessions)
    leaving += _check_code(report, project, target, of_code)
    return report, leaving


def _is_save(repo: Repository, tree: refs.Save) -> bool:
    """Tell whether a commit holds an export and no project. A save may be pushed under any name."""
    if not (tree.export and tree.export.path.endswith(".json")):
        return False
    if tree.files().keys() - {tree.export.path, refs.JOURNAL, refs.RETRACTION}:
        return False
    return bool(StoredExport.in_blob(repo, tree.export).id)


def _ends(updates: list[RefUpdate]) -> tuple[list[str], list[str]]:
    """Return the commits that these refs move to, and those that they move from."""
    return [one.new for one in updates if one.new], [one.old for one in updates if one.old]


def _check_saves(
    report: CheckReport, project: Project, target: PushTarget, updates: list[RefUpdate]
) -> list[CheckedFile]:
    """Scan the saves that these updates send, and return the files of those that the remote lacks."""
    if not updates:
        return []
    commits = history.commits_beyond(project.repo, *_ends(updates))
    check.check_saves(report, project.repo, commits, project.rules, CleanCache(project))
    return check.save_sources(project.repo, target.saves_lacking(commits))


def _check_code(
    report: CheckReport, project: Project, target: PushTarget, updates: list[RefUpdate]
) -> list[CheckedFile]:
    """Scan and return the exports that these branches and tags send.

    Also returns the retracted exports that a rewritten branch still has.
    """
    if not updates:
        return []
    repo = project.repo
    commits = target.commits_lacking(*_ends(updates))
    if outgoing := check.commit_sources(repo, commits):
        report.add(outgoing, project.rules, CleanCache(project))
    for update in updates:
        old = repo.commit_id(update.old) if update.old else None
        if old and update.new and not repo.is_ancestor(old, update.new):
            outgoing += _retracted_but_kept(repo, target, update, commits)
    return outgoing


def _retracted_but_kept(
    repo: Repository, target: PushTarget, update: RefUpdate, new: list[str]
) -> list[CheckedFile]:
    """Return the old versions of retracted sessions that a rewritten branch still has.

    A rewrite is how those are taken back, and one that stops short would look as if it had worked.
    """
    tips = ((key, ref.in_force(repo)) for key, ref in refs.read_all(repo).items())
    retracted = {key for key, tip in tips if tip and tip.retraction}
    if not retracted:
        return []
    kept = sorted(set(target.commits_in_no_other(str(update.new), update.ref)) - set(new))
    return [
        source for source in check.commit_sources(repo, kept) if refs.key_for(source.stored().id) in retracted
    ]


def before_receive(repo: Repository, updates: Iterable[RefUpdate]) -> CheckReport:
    """Scan what a server receives, by the policy that it already has, so a push cannot excuse itself."""
    report = CheckReport()
    rules = rules_for(repo, policy_at(repo, repo.commit_id("HEAD")))
    for update in updates:
        if update.ref.startswith(refs.NAMESPACE):
            _check_session_update(report, repo, update)
            known = [f"^{update.old}"] if update.old else []
            commits = history.commits(repo, [update.new, *known]) if update.new else []
            check.check_saves(report, repo, commits, rules)
        elif update.new:
            commits = history.commits(repo, [update.new, "--not", "--all"])
            report.add(check.commit_sources(repo, commits), rules)
    return report


def _check_session_update(report: CheckReport, repo: Repository, update: RefUpdate) -> None:
    report.refs += 1
    if refusal := _refusal(repo, update):
        fix = Reason("fix-by-not-deleting" if refusal.code == "retraction-not-deletable" else "fix-fetch")
        report.problems.append(Problem(update.ref, "invalid", refusal, fix))


def _refusal(repo: Repository, update: RefUpdate) -> Reason | None:
    """Return why a session's ref may not move so, if it may not.

    Its history only grows, except by a retraction, and a retracted one never comes back.
    """
    own_ref = refs.LOCAL + update.ref.rpartition("/")[2]
    # A mirror push sends tracking refs too, which the server must hold to the session's own ref.
    current = refs.targets(repo, own_ref).get(own_ref) if repo.bare else update.old
    saves = refs.saves(repo, filter(None, (current, update.new)))
    old = saves.get(current or "")
    new = saves.get(update.new or "")
    if update.new and not new:
        return Reason("ref-not-a-commit")
    if current and not old:
        return Reason("remote-has-unfetched-save")
    if old and old.retraction and not new and update.ref == own_ref:
        return Reason("retraction-not-deletable")
    is_new_retraction = new and new.retraction and repo.commit_id(f"{new.commit}~") is None
    if old and new and old.supersedes(new) and not is_new_retraction:
        return Reason("push-of-retracted")
    return None
