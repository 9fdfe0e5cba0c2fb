"""hook: what Git runs. A hook never prompts."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from dsh_git import gate, git, refs, sessions, shipped
from dsh_git.cli import options, output, reports
from dsh_git.cli.check_redact import describe_redaction
from dsh_git.cli.output import note
from dsh_git.errors import DshGitError, UsageError, explain
from dsh_git.exports import file_names
from dsh_git.gate import CheckReport, RefUpdate
from dsh_git.messages import Reason, _, ngettext
from dsh_git.project import Project
from dsh_git.sessions import StoredExport
from dsh_git.system import processes


def _say_if_outdated(project: Project, hook: str) -> None:
    folder = project.repo.common_dir / "hooks"
    places = (folder / hook, folder / f"{hook}.legacy", project.store.hook_script(hook))
    scripts = [path.read_text(encoding="utf-8", errors="replace") for path in places if path.is_file()]
    if any(map(shipped.is_outdated_hook, scripts)):
        note(f"dsh-git: {hook}: {Reason('hook-outdated')}")


def _pre_commit(_arguments: tuple[str, ...]) -> int:
    project = options.project()
    _say_if_outdated(project, "pre-commit")
    checked = gate.before_commit(project)
    output.document(checked)
    for line in (*map(describe_redaction, checked.redacted), *checked.notices):
        note(f"dsh-git: {line}")
    if checked.problems:
        note("\n".join([*reports.problem_lines(checked.problems), _("dsh-git: the commit was stopped.")]))
    return int(bool(checked.problems))


def _report_on_push(report: CheckReport, *, is_quiet: bool) -> int:
    """Say what the check of a push found, and return the hook's exit status."""
    output.document(report)
    if report.problems or report.unscanned or not is_quiet:
        note("\n".join(reports.text(report)))
    if report.problems:
        note(_("dsh-git: the push was stopped."))
    return int(bool(report.problems))


def _rows_from_git() -> list[list[str]]:
    """Return the fields of each line on standard input.

    They are split as bytes, since a ref's name may hold Unicode's other spaces and line ends.
    """
    lines = sys.stdin.buffer.read().splitlines()
    return [[field.decode(errors="surrogateescape") for field in line.split()] for line in lines if line]


def _pre_push(arguments: tuple[str, ...]) -> int:
    updates = [RefUpdate.of(ref, old, new) for *_local, new, ref, old in _rows_from_git()]
    project = Project(git.require_any_worktree(Path.cwd()))
    remote = arguments[0] if arguments else ""
    _say_if_outdated(project, "pre-push")
    target = gate.PushTarget(project.repo, remote, url=arguments[-1] if arguments else "")
    report, leaving = gate.before_push(project, target, updates)
    if leaving:
        from dsh_git import sync

        report.problems += sync.problems_of_plain_push(project, remote, leaving)
    if not report.problems and (project.store.is_automatic() or project.store.automatic_mark.exists()):
        _share_automatically(project, target, updates)
    elif not report.problems and leaving:
        from dsh_git import sync

        if sync.automatic.has_unpushed_saves(project, sync.OutgoingPush(project.repo, target, updates)):
            note(f"dsh-git: {Reason('ref-is-behind')}")
    return _report_on_push(report, is_quiet=True)


def _share_automatically(project: Project, target: gate.PushTarget, updates: list[RefUpdate]) -> None:
    """Share the sessions behind a push. No failure here stops the push."""
    from dsh_git import sync
    from dsh_git.cli.push_fetch import describe_share

    if os.environ.get(refs.OWN_PUSH):
        return
    try:
        for shared in sync.automatic.share_with(project, sync.OutgoingPush(project.repo, target, updates)):
            note(f"dsh-git: {describe_share(shared)}")
            output.notices(shared.notices)
    except Exception as error:
        note(_("dsh-git: shared no session: {reason}", reason=explain(error).reason))


def _merge(arguments: tuple[str, ...]) -> int:
    """Merge Git's base, ours and theirs by taking the longer version."""
    from dsh_git import save

    base, ours, theirs = map(Path, arguments)
    with suppress(DshGitError):  # With status 1, the driver goes on to Git's own merge.
        if longer := save.merge_driver.longer_version(base, ours, theirs):
            ours.write_bytes(longer.read_bytes())
            return 0
    return 1


def _pre_receive(_arguments: tuple[str, ...]) -> int:
    if (repo := git.find(Path.cwd())) is None:
        raise DshGitError("pre-receive-outside-repository")
    updates = [RefUpdate.of(ref, old, new) for old, new, ref in _rows_from_git()]
    report = gate.before_receive(repo, updates)
    return _report_on_push(report, is_quiet=not report.checked and not report.refs)


def _commit_message(arguments: tuple[str, ...]) -> int:
    from dsh_git import review

    try:
        catalog = options.catalog()
        review.add_trailers(catalog, Path(arguments[0]))
        output.notices(catalog.passed_over)
    except Exception as error:
        note(_("dsh-git: added no trailer: {reason}", reason=explain(error).reason))
    return 0


def _was_export_named() -> bool:
    """Tell whether the person asked Git for an export by its path.

    Git does not tell a filter why it runs, so this reads the command line of the Git above it.
    """
    gits = (words for words in processes.ancestors_command_lines() if words and Path(words[0]).stem == "git")
    words = next(gits, None)
    if words is None:
        return True
    return any(file_names.FOLDER in word for word in [*words, os.environ.get("GIT_PREFIX", "")])


def _in_one_line(project: Project, stored: StoredExport) -> str:
    """Describe an export in one line. Its blob's id makes the line differ whenever the file does."""
    assert stored.summary is not None
    title = sessions.captions(project, {stored: stored.summary})[stored].title
    turns = stored.summary.turns
    return _(
        "session {session}, {turns}, version {blob}; name this file to see its transcript",
        session=output.titled(stored.id, title),
        turns=ngettext("{count} turn", "{count} turns", turns) if turns else "?",
        blob=stored.blob_id(project.repo)[:8],
    )


def _textconv(arguments: tuple[str, ...]) -> int:
    try:
        project = Project(git.require_any_worktree(Path.cwd()))
        stored = StoredExport.in_file(Path(arguments[0]))
        if stored.summary and not _was_export_named():
            output.say(_in_one_line(project, stored))
            return 0
        from dsh_git import review
        from dsh_git.cli import transcripts

        overview = review.overview(stored, project.rules, transcript=True)
    except Exception as error:
        # The place would be the name of Git's temporary file.
        output.say(_("(dsh-git cannot show this export: {reason})", reason=explain(error).reason.at(None)))
        return 0
    if overview.unredacted:
        output.say(
            _("WARNING: this export holds {secrets}, hidden here", secrets=transcripts.secrets(overview))
        )
    for line in transcripts.text(overview, with_file=False):
        output.say(line)
    return 0


_HOOKS = {
    "pre-commit": _pre_commit,
    "pre-push": _pre_push,
    "pre-receive": _pre_receive,
    "commit-msg": _commit_message,
    "textconv": _textconv,
    "merge": _merge,
}


@options.command("hook", "pre-commit", 'pre-push "$@"')
@click.argument("name", type=click.Choice(list(_HOOKS)), metavar="NAME")
@click.argument("arguments", nargs=-1, metavar="[ARGUMENT...]")
def hook_command(name: str, arguments: tuple[str, ...]) -> int:
    """Run as a Git hook, from husky, lefthook or your own script.

    NAME is pre-commit, pre-push, commit-msg, pre-receive, textconv or merge. Pass on Git's arguments
    and standard input.
    """
    lacks_file = name in ("commit-msg", "textconv") and not arguments
    lacks_versions = name == "merge" and len(arguments) != 3
    if lacks_file or lacks_versions:
        raise UsageError("hook-needs-a-file", hook=name)
    return _HOOKS[name](arguments)
