"""check and redact."""

from functools import partial
from pathlib import Path

import click

from dsh_git import gate, git, outcomes
from dsh_git.cli import options, output, reports
from dsh_git.cli.output import say
from dsh_git.documents import to_json
from dsh_git.errors import DshGitError
from dsh_git.messages import _
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from dsh_git.terminal import one_line

_PATH = click.Path(path_type=Path, readable=False)


@options.command("check", "", "--range origin/main..HEAD --format github", "--refs")
@click.argument("paths", nargs=-1, type=_PATH, metavar="[PATH...]")
@click.option("--staged", is_flag=True, help="Check the exports that are staged.")
@click.option(
    "--range",
    "revision_range",
    metavar="A..B",
    help="Check every version in these commits, and the saves behind them, under A's policy.",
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
    report = gate.CheckReport()
    here = Path.cwd()
    has_range = revision_range is not None
    checks_worktree = not (paths or staged or refs or has_range)
    if paths:
        gate.check_paths(report, paths, gate.rules_at(here))
    if staged or refs or has_range or checks_worktree:
        if (repo := git.find(here)) is None:
            raise DshGitError("not-in-a-repository", path=here)
        if revision_range is not None:
            gate.check_range(report, repo, revision_range, partial(_sessions_behind, repo))
        if refs:
            from dsh_git import sync

            gate.check_refs(report, repo)
            report.problems += sync.problems_of_history(repo)
        if staged or checks_worktree:
            project = options.project()
            check = gate.check_staged if staged else gate.check_worktree
            check(report, project.repo, project.rules)
    output.document({"clean": not report.problems, **to_json(report)})
    if style == "sarif" and not output.wants_json:
        output.write_json(reports.sarif(report))
    else:
        lines_of = reports.github if style == "github" else reports.text
        for line in lines_of(report, with_refs=refs or bool(report.refs)):
            say(line)
    return int(bool(report.problems))


def _sessions_behind(repo: git.Repository, commits: list[str]) -> set[str]:
    """Return the ref keys of the sessions behind these commits."""
    from dsh_git import review

    return {key for keys in review.keys_by_commit(Catalog(Project(repo)), commits).values() for key in keys}


def describe_redaction(done: gate.Redacted, *, dry_run: bool = False) -> str:
    parts = []
    if kinds := output.counts(done.redactions):
        parts.append(
            _("would redact {kinds}", kinds=kinds) if dry_run else _("redacted {kinds}", kinds=kinds)
        )
    if done.renamed_to:
        parts.append(_("new name {name}", name=done.renamed_to))
    if done.note:
        parts.append(str(done.note))
    return one_line(f"{done.file}: {'; '.join(parts) or _('clean')}")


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
    plans = gate.plan_redactions(paths, gate.rules_at(Path.cwd()))
    found = outcomes.each(
        plans, lambda plan: options.carry_out(plan, dry_run=dry_run), lambda plan: plan.label
    )
    status = output.outcomes(found, lambda done: say(describe_redaction(done, dry_run=dry_run)))
    has_changed = any(done.result and (done.result.redactions or done.result.renamed_to) for done in found)
    return status or int(fail_on_change and has_changed)
