"""Checking exports in files, the index, a range of commits or session refs. Nothing is changed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dsh_git import config
from dsh_git.actions import catalog
from dsh_git.actions.clean_cache import CleanCache
from dsh_git.actions.examine import Problem, Source, examine
from dsh_git.actions.project import rules_for
from dsh_git.config import POLICY_FILE, Policy
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import naming
from dsh_git.git import history, repository
from dsh_git.git.history import Version
from dsh_git.git.repository import FILE_MODES, Repository
from dsh_git.redaction.redactor import Rules, mask
from dsh_git.refs import sessions

_DEEPEN = "fetch more history: `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions"


@dataclass
class Report:
    checked: int = 0
    refs: int = 0
    problems: list[Problem] = field(default_factory=list)
    unscanned: dict[str, str] = field(default_factory=dict)

    def add(self, source: Source, rules: Rules) -> bool:
        found = examine(source, rules)
        self.checked += 1
        self.problems += found.problems
        if found.unscanned:
            self.unscanned[found.file] = found.unscanned
        return not found.problems


def rules_at(directory: Path) -> Rules:
    """Outside a repository, a policy file in the directory still counts."""
    repo = repository.find(directory)
    return rules_for(repo, config.read_policy(repo.root if repo else directory))


def files_under(paths: Sequence[Path]) -> Iterator[Path]:
    """A folder that holds the export folder stands for that; any other for all its files."""
    for path in paths:
        if not os.path.lexists(path):
            raise DshGitError(f"{naming.cautious(str(path))}: no such file")
        if path.is_symlink() or not path.is_dir():
            yield path
        elif naming.FOLDER not in map(str.lower, path.absolute().parts) and {naming.FOLDER, ".git"} & {
            *os.listdir(path)
        }:
            yield from files_under(default_paths(path))
        else:
            yield from files_under(sorted(path.iterdir()))


def default_paths(root: Path) -> list[Path]:
    return [path for path in sorted(root.iterdir()) if path.name.lower() == naming.FOLDER]


def file_source(path: Path) -> Source:
    shown = Path(os.path.relpath(path)) if path.is_absolute() and path.is_relative_to(Path.cwd()) else path
    return Source(shown.as_posix(), partial(catalog.open_file, path), path.lstat().st_size)


def check_paths(report: Report, paths: Sequence[Path], rules: Rules) -> None:
    for path in list(files_under(paths)):
        report.add(file_source(path), rules)


def check_worktree(report: Report, repo: Repository, rules: Rules) -> None:
    """The export folder, and any other that Git tracks at another depth or in another letter case."""
    tracked = [
        repo.root / path for path in repo.text("ls-files", "-z", "--", *naming.PATHSPECS).split("\0") if path
    ]
    paths = dict.fromkeys([*files_under(default_paths(repo.root)), *filter(os.path.lexists, tracked)])
    for path in paths:
        source = file_source(path)
        report.add(Source(os.path.relpath(path).replace(os.sep, "/"), source.open, source.size), rules)


def blob_sources(repo: Repository, versions: Iterable[Version], *, in_ref: bool = False) -> dict[Source, str]:
    """One source for each distinct version, with its blob. The oldest commit gets the blame."""
    distinct = {version.entry: version.commit for version in versions}
    sizes = repo.blob_sizes(entry.blob for entry in distinct if entry.mode in FILE_MODES)
    return {
        Source(
            entry.path,
            partial(repo.open_blob, entry.blob),
            sizes.get(entry.blob, 0),
            entry.mode,
            commit,
            in_ref,
        ): entry.blob
        for entry, commit in distinct.items()
    }


def _check_blobs(report: Report, sources: dict[Source, str], rules: Rules, cache: CleanCache | None) -> None:
    for source, blob in sources.items():
        name = source.path.removeprefix(f"{naming.FOLDER}/")
        if cache and source.mode in FILE_MODES and cache.has(name, blob):
            report.checked += 1
        elif report.add(source, rules) and cache:
            cache.add(name, blob)


def staged_sources(repo: Repository) -> dict[Source, str]:
    return blob_sources(repo, (Version("", entry) for entry in history.staged(repo, *naming.PATHSPECS)))


def check_staged(report: Report, repo: Repository, rules: Rules) -> None:
    _check_blobs(report, staged_sources(repo), rules, None)


def check_commits(
    report: Report, repo: Repository, commits: Sequence[str], rules: Rules, cache: CleanCache | None = None
) -> None:
    _check_blobs(report, blob_sources(repo, history.versions(repo, commits, *naming.PATHSPECS)), rules, cache)


def check_saves(
    report: Report, repo: Repository, commits: Sequence[str], rules: Rules, cache: CleanCache | None = None
) -> None:
    """Everything in these commits of a session ref: each file, and the commit's own text."""
    saves = sessions.saves(repo, commits)
    versions = [Version(commit, entry) for commit, save in saves.items() for entry in save.entries]
    _check_blobs(report, blob_sources(repo, versions, in_ref=True), rules, cache)
    messages = {
        commit: data.partition(b"\n\n")[2].decode(errors="replace")
        for commit, data in repo.read_objects(commits).items()
    }
    for commit, masked in mask(dict(messages), rules).items() if messages else ():
        if masked != messages.get(commit):
            fix = "rotate the secret, then run `git dsh retract`"
            report.problems.append(Problem("(commit message)", "secret", "secret found", fix, commit=commit))


def policy_at(repo: Repository, commit: str | None) -> Policy:
    name = f"{commit}:{POLICY_FILE}"
    data = repo.read_objects([name]).get(name) if commit else None
    return config.parse_policy(data, f"{POLICY_FILE} in {str(commit)[:12]}") if data else Policy()


def check_range(report: Report, repo: Repository, revision_range: str) -> None:
    """The policy comes from the start of the range, so that a pull request cannot excuse itself."""
    first, dots, last = revision_range.replace("...", "..").partition("..")
    if not dots:
        raise UsageError("--range takes two revisions, as in origin/main..HEAD")
    is_new_branch = len(first) >= 40 and not first.strip("0")
    names = [last or "HEAD"] if is_new_branch else [last or "HEAD", first or "HEAD"]
    ends = []
    for name in names:
        if (commit := repo.commit_id(name)) is None:
            raise DshGitError(f"`{name}` is not a commit in this clone", hint=_DEEPEN)
        ends.append(commit)
    commits = history.commits(repo, [ends[0], *(f"^{end}" for end in ends[1:])])
    if history.shallow_commits(repo).intersection(commits):
        raise DshGitError(f"this shallow clone lacks part of {revision_range}", hint=_DEEPEN)
    check_commits(report, repo, commits, rules_for(repo, policy_at(repo, None if is_new_branch else ends[1])))


def check_refs(report: Report, repo: Repository, rules: Rules) -> None:
    refs = sessions.targets(repo, sessions.NAMESPACE)
    report.refs += len({ref.rpartition("/")[2] for ref in refs})
    saves = sessions.saves(repo, refs.values())
    for ref in (ref for ref, target in refs.items() if target not in saves):
        report.problems.append(
            Problem(ref, "invalid", "a session ref must point at a commit", "delete the ref")
        )
    commits = history.commits(repo, [f"--glob={sessions.NAMESPACE}*"]) if saves else []
    if history.shallow_commits(repo).intersection(commits):
        raise DshGitError("this shallow clone lacks earlier saves of a session", hint=_DEEPEN)
    check_saves(report, repo, commits, rules)
