"""Checking exports in files, the index, a range of commits or session refs. Nothing is changed."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from dsh_git import config, git, redaction, refs
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import VersionScanner, file_names
from dsh_git.gate import checked_files
from dsh_git.gate.checked_files import CheckedFile
from dsh_git.gate.clean_cache import CleanCache
from dsh_git.gate.file_check import Problem, examine, examine_own
from dsh_git.git import FILE_MODES, Repository, history
from dsh_git.messages import Reason
from dsh_git.project import Project, policy_at, rules_for
from dsh_git.redaction import Rules


@dataclass
class CheckReport:
    """What a check has found so far. `unscanned` says of a file what could not be scanned in it."""

    checked: int = 0
    refs: int = 0
    problems: list[Problem] = field(default_factory=list)
    unscanned: dict[str, Reason] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._scanner = VersionScanner()

    def add(self, found: Iterable[CheckedFile], rules: Rules, cache: CleanCache | None = None) -> None:
        """Examine these files. A hook gives a `cache`, and then its project's rules count."""
        for source in _exports_first(found):
            self.checked += 1
            if cache and source.mode in FILE_MODES and cache.has(source.path, source.blob):
                continue
            if cache:
                examination = examine_own(source, cache.project, scanner=self._scanner)
            else:
                examination = examine(source, rules, scanner=self._scanner)
            self.problems += examination.problems
            if examination.unscanned:
                self.unscanned[examination.file] = examination.unscanned
            if cache and not examination.problems:
                cache.add(source.path, source.blob)


def _exports_first(found: Iterable[CheckedFile]) -> list[CheckedFile]:
    """Put text files last. They would only wait for the scanner to load, while an export can be read."""
    return sorted(found, key=lambda source: not source.name.endswith(".json"))


def rules_at(directory: Path) -> Rules:
    """Return the rules in force in a directory. Outside a repository, a policy file there still counts."""
    repo = git.find(directory)
    return Project(repo).rules if repo else rules_for(None, config.read_policy(directory))


def check_paths(report: CheckReport, paths: Sequence[Path], rules: Rules) -> None:
    report.add([checked_files.file_source(path) for path in checked_files.files_under(paths)], rules)


def check_worktree(report: CheckReport, repo: Repository, rules: Rules) -> None:
    report.add(checked_files.worktree_sources(repo), rules)


def check_staged(report: CheckReport, repo: Repository, rules: Rules) -> None:
    report.add(checked_files.staged_sources(repo), rules)


def commit_sources(repo: Repository, commits: Sequence[str]) -> list[CheckedFile]:
    """Return each version of an export that these commits of a branch bring."""
    return checked_files.blob_sources(repo, history.versions(repo, commits, *file_names.PATHSPECS))


def save_sources(repo: Repository, commits: Sequence[str]) -> list[CheckedFile]:
    """Return each version of a file in these commits of a session ref."""
    saves = refs.saves(repo, commits)
    versions = [history.Version(commit, entry) for commit, save in saves.items() for entry in save.entries]
    return checked_files.blob_sources(repo, versions, in_ref=True)


def check_saves(
    report: CheckReport,
    repo: Repository,
    commits: Sequence[str],
    rules: Rules,
    cache: CleanCache | None = None,
) -> None:
    """Check everything in these commits of a session ref: each file, and the commit's own text."""
    report.add(save_sources(repo, commits), rules, cache)
    texts = repo.read_objects(commits).items()
    messages = {commit: data.partition(b"\n\n")[2].decode(errors="replace") for commit, data in texts}
    if not messages:
        return
    for commit, masked in redaction.mask(dict(messages), rules).items():
        if masked != messages.get(commit):
            problem = Problem(
                file="(commit message)",
                rule="secret",
                message=Reason("secret-in-message"),
                fix=Reason("fix-secret-in-message"),
                commit=commit,
            )
            report.problems.append(problem)


def check_range(
    report: CheckReport,
    repo: Repository,
    revision_range: str,
    sessions_behind: Callable[[list[str]], Iterable[str]],
) -> None:
    """Check some commits, and the saves of the sessions whose ref keys `sessions_behind` finds in them.

    The end may add rules. The rest is the start's policy, so that a range cannot excuse itself.
    """
    ends = history.ends_of(revision_range)
    if ends is None:
        raise UsageError("range-needs-two-ends")
    end = _require_commit(repo, ends.end)
    start = _require_commit(repo, ends.start) if ends.start else None
    commits = history.commits(repo, [end, f"^{start}"] if start else [end])
    if history.shallow_commits(repo).intersection(commits):
        raise DshGitError("shallow-lacks-range", range=revision_range).with_hint(Reason("deepen-the-clone"))
    rules = rules_for(repo, policy_at(repo, start).with_rules_of(policy_at(repo, end)))
    for source in _exports_first(commit_sources(repo, commits)):
        # A history that has no start is sealed from wherever its own policy says so.
        seals = rules.policy.seal if start else _seals_at(repo, source.commit, end)
        report.add([source], _with_seal(rules, seals))
    if targets := refs.targets(repo, refs.NAMESPACE):
        keys = set(sessions_behind(commits))
        tips = {ref: commit for ref, commit in targets.items() if ref.rpartition("/")[2] in keys}
        seals = rules.policy.seal if start else policy_at(repo, end).seal
        _check_history_of(report, repo, tips, _with_seal(rules, seals))


def _with_seal(rules: Rules, seals: bool) -> Rules:
    return replace(rules, policy=replace(rules.policy, seal=seals))


@lru_cache(maxsize=1)  # A commit's files follow each other.
def _seals_at(repo: Repository, commit: str, end: str) -> bool:
    """Tell whether a commit's policy seals. Where it cannot be read, that of the range's end decides."""
    with suppress(DshGitError):
        return policy_at(repo, commit).seal
    return policy_at(repo, end).seal  # Its own was broken, and has been mended since.


def _require_commit(repo: Repository, name: str) -> str:
    if (commit := repo.commit_id(name)) is None:
        raise DshGitError("not-a-commit", name=name).with_hint(Reason("deepen-the-clone"))
    return commit


def check_refs(report: CheckReport, repo: Repository) -> None:
    policy = policy_at(repo, repo.commit_id("HEAD")) if repo.bare else Project(repo).policy
    _check_history_of(report, repo, refs.targets(repo, refs.NAMESPACE), rules_for(repo, policy))


def _check_history_of(report: CheckReport, repo: Repository, targets: dict[str, str], rules: Rules) -> None:
    """Check every save that these refs lead to."""
    report.refs += len({ref.rpartition("/")[2] for ref in targets})
    saves = refs.saves(repo, targets.values())
    for ref, target in targets.items():
        if target not in saves:
            problem = Problem(ref, "invalid", Reason("ref-not-a-commit"), Reason("fix-delete-ref"))
            report.problems.append(problem)
    commits = history.commits_beyond(repo, saves)
    if history.shallow_commits(repo).intersection(commits):
        raise DshGitError("shallow-lacks-saves").with_hint(Reason("deepen-the-clone"))
    check_saves(report, repo, commits, rules)
