"""check and redact."""

from pathlib import Path

import click

from dsh_git.actions import check, redact
from dsh_git.actions.project import Project, rules_for
from dsh_git.cli import options, output, reports
from dsh_git.cli.output import say
from dsh_git.errors import DshGitError
from dsh_git.git import repository
from dsh_git.terminal import one_line

_PATH = click.Path(path_type=Path, readable=False)


@options.command("check", "", "--range origin/main..HEAD --format github", "--refs")
@click.argument("paths", nargs=-1, type=_PATH, metavar="[PATH...]")
@click.option("--staged", is_flag=True, help="Check the exports that are staged.")
@click.option(
    "--range",
    "revision_range",
    metavar="A..B",
    help="Check every version in these commits, under A's policy.",
)
@click.option("--refs", is_flag=True, help="Check every commit of every session ref.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "sarif", "github"]),
    default="text",
    help="How to report.",
)
def check_command(
    paths: tuple[Path, ...], staged: bool, revision_range: str | None, refs: bool, style: str
) -> int:
    """Validate exports and scan them for secrets.

    Changes nothing, and never prints a secret. With no argument: .dsh-sessions/. Paths need no
    repository. Exits with 1 if it finds anything.
    """
    output.wants_json |= style == "json"
    report, here = check.Report(), Path.cwd()
    if paths:
        check.check_paths(report, paths, check.rules_at(here))
    if staged or refs or revision_range is not None or not paths:
        if (repo := repository.find(here)) is None:
            raise DshGitError(f"{here} is not in a Git repository", hint="name the files to check")
        if revision_range is not None:
            check.check_range(report, repo, revision_range)
        if refs:
            policy = check.policy_at(repo, repo.commit_id("HEAD")) if repo.bare else Project(repo).policy
            check.check_refs(report, repo, rules_for(repo, policy))
        if staged or not (paths or refs or revision_range is not None):
            project = options.project()
            (check.check_staged if staged else check.check_worktree)(report, project.repo, project.rules)
    output.document({"clean": not report.problems, **output.plain(report)})
    if style == "sarif" and not output.wants_json:
        output.write_json(reports.sarif(report))
    else:
        for line in (reports.github if style == "github" else reports.text)(report, with_refs=refs):
            say(line)
    return int(bool(report.problems))


def describe_redaction(done: redact.Redacted, verb: str = "redacted") -> str:
    parts = [f"{verb} {output.counts(done.redactions)}"] if done.redactions else []
    parts += [f"new name {done.renamed_to}"] if done.renamed_to else []
    return one_line(f"{done.file}: {'; '.join(filter(None, [*parts, done.note])) or 'clean'}")


@options.command("redact", ".dsh-sessions", "-n session.json")
@click.argument("paths", nargs=-1, required=True, type=_PATH, metavar="PATH...")
@options.dry_run
@click.option(
    "--fail-on-change", is_flag=True, help="Exit with 1 if a file needed redacting, as pre-commit fixers do."
)
def redact_command(paths: tuple[Path, ...], dry_run: bool, fail_on_change: bool) -> int:
    """Redact exports in place, whoever wrote them.

    A file whose name holds a secret is renamed. The index is not touched, and no repository is needed.
    """
    found = redact.redact(paths, check.rules_at(Path.cwd()), dry_run=dry_run)
    status = output.outcomes(
        found, lambda done: say(describe_redaction(done, "would redact" if dry_run else "redacted"))
    )
    has_changed = any(one.result and (one.result.redactions or one.result.renamed_to) for one in found)
    return status or int(fail_on_change and has_changed)
