"""Showing a rollback's plan, and asking about what is uncertain in it."""

from collections.abc import Sequence

import click

from dsh_git import track
from dsh_git.cli import output
from dsh_git.cli.output import say
from dsh_git.cli.track_changes import say_gaps
from dsh_git.messages import _
from dsh_git.rollback import Question, RollbackReport
from dsh_git.terminal import one_line, short

_MOST_LINES = 40
_LONGEST_COMMAND = 60

uncertain_option = click.option(
    "--uncertain",
    type=click.Choice(["undo", "keep"]),
    help="Settle every uncertain change this way, without asking.",
)
keep_mine_option = click.option(
    "--keep-mine", is_flag=True, help="Settle each conflict by leaving the file as it is."
)


def _plan_lines(report: RollbackReport) -> list[str]:
    """Return a line for each process, path and variable that a rollback changes."""
    steps, caches = output.without_caches(report.steps, lambda step: step.path)
    rows = []
    for process in report.processes:
        rows.append((_("stop"), _("process {pid} ({name})", pid=process.pid, name=process.name)))
    for step in steps:
        what = step.path
        if step.command:
            what += f"  ({_describe_call(step.turn, step.command, is_guess=step.is_guess)})"
        rows.append((_(step.action), what))
    for variable in report.variables:
        rows.append((_("restore"), _("the host's variable {name}", name=variable.name)))
    return [f"{output.padded(action, 8)} {what}" for action, what in rows] + caches


def say_plan(report: RollbackReport) -> None:
    headings = {
        "rollback": _("Roll back {session}:"),
        "apply": _("Apply {session}:"),
        "undo": _("Undo the last rollback of {session}:"),
        "recover": _("Bring back:"),
        "abort": _("Reverse the rollback of {session}:"),
    }
    heading = headings[report.kind].format(session=one_line(short(report.session)))
    output.listing(heading, _plan_lines(report) or [_("nothing to change")])
    for path, lines in report.overwritten.items():
        say(one_line(_("Overwrites someone else's work in {path}:", path=path)))
        _say_lines(lines)
    for path, lines in report.brought_back.items():
        say(one_line(f"{path}:"))
        _say_lines(lines)
    say_conflicts(report)
    output.reasons(_("Left alone:"), report.left_alone)
    output.listing(
        _("Uncertain, and left as they are:"), [_describe(question) for question in report.questions]
    )
    uncovered = {
        path: why
        for path, why in report.uncovered.items()
        if path not in report.left_alone and not track.is_cache(path)
    }
    output.reasons(_("Not covered:"), uncovered, most=10)
    say_gaps(report.gaps)
    if report.commits_since:
        say(_("Commits made since the session began stay: {commits}", commits=" ".join(report.commits_since)))
    for note in report.notes:
        say(_("Note: {note}", note=one_line(str(note))))


def _describe_call(turn: int | None, command: str, *, is_guess: bool = False) -> str:
    text = _("turn {turn}, by a guess: {command}") if is_guess else _("turn {turn}: {command}")
    shown = command if len(command) <= _LONGEST_COMMAND else f"{command[:_LONGEST_COMMAND]}..."
    return text.format(turn=turn, command=shown)


def _describe(question: Question) -> str:
    call = _describe_call(question.turn, question.command)
    return f"{question.path}  {_(question.action)}  ({call}): {question.why}"


def _say_lines(lines: Sequence[str]) -> None:
    for line in lines[:_MOST_LINES]:
        say(f"    {line}")
    if len(lines) > _MOST_LINES:
        say("    " + output.more(len(lines) - _MOST_LINES))


def say_conflicts(report: RollbackReport) -> None:
    if report.conflicts:
        say(_("Conflicts, which are left alone:"))
    for conflict in report.conflicts:
        say(one_line(f"  {conflict.path}: {conflict.reason}"))
        _say_lines(
            conflict.lines
            or [_("expected {expected}, found {found}", expected=conflict.expected, found=conflict.found)]
        )


def ask_about(report: RollbackReport) -> dict[str, bool]:
    """Ask once for each call whether to undo its uncertain paths. Those that are skipped stay uncertain."""
    if not output.can_ask() or output.wants_json:
        return {}
    by_call: dict[tuple[int, str], list[Question]] = {}
    for question in report.questions:
        by_call.setdefault((question.turn, question.call), []).append(question)
    answers: dict[str, bool] = {}
    for questions in by_call.values():
        answers |= _ask_about_call(questions)
    return answers


def _ask_about_call(questions: list[Question]) -> dict[str, bool]:
    for question in questions:
        say(one_line(_describe(question)))
        _say_lines(question.lines)
    if len(questions) == 1:
        answer = output.ask(_("Is it the session's? [y]es, undo it; [n]o, keep it; [s]kip:")).lower()
    else:
        text = _("Are these the session's? [y]es, undo them; [n]o, keep them; [f]ile by file; [s]kip:")
        answer = output.ask(text).lower()
    if answer in ("y", "yes", "n", "no"):
        return {question.path: answer.startswith("y") for question in questions}
    answers: dict[str, bool] = {}
    if answer == "f":
        for question in questions:
            answers |= _ask_about_call([question])
    return answers


def hint_at_settling(report: RollbackReport, *, is_forced: bool) -> None:
    """Name the options that would settle what a rollback has left."""
    if report.conflicts and not is_forced:
        output.hint(_("--force overwrites the clashing lines; `git dsh recover` keeps a copy of them"))
        output.hint(_("--keep-mine settles it the other way, and leaves those files as they are"))
    if report.hiding_gaps:
        output.hint(_("check what those turns changed; --force accepts it as it is"))
    if report.not_undone:
        output.hint(_("check what was left alone; --force accepts it as it is"))
    if report.uncertain:
        output.hint(_("on a terminal each uncertain change is asked about; or give --uncertain undo or keep"))
