"""The slash commands, which only a person can type."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from dsh_git import load, messages, outcomes, redaction, review, save, sessions
from dsh_git.errors import DshGitError, UsageError, explain
from dsh_git.jsontext import Object
from dsh_git.load import Rewind, RewindOptions
from dsh_git.messages import _
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session
from dsh_git.terminal import one_line, short

Result = TypeVar("Result")

_MOST_LINES = 200
_OPEN_MARK = "→ "  # In DSH's page, a line that starts so becomes a button that opens the session.

# By session: the command whose plan was last shown, and that plan's fingerprint.
_shown: dict[str, tuple[str, str]] = {}


def run(request: Object) -> Object:
    """Run a slash command, and return the text that DSH shows for it."""
    messages.speak(request.get("language") or "en")
    try:
        catalog = Catalog(Project.at(Path(request["home"])))
        command = _COMMANDS[request["command"]]
        lines = list(command(catalog.session(request["session"]), request["input"].strip()))
    except Exception as error:
        failure = explain(error)
        parts = [str(part) for part in (failure.reason, failure.hint) if part]
        return {"kind": "error", "text": "\n".join(parts)}
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], "...", lines[-1]]
    text = "\n".join(one_line(line) for line in lines)  # A title must not pass for a line of ours.
    return {"kind": "success", "text": redaction.mask(text, catalog.project.rules_for_names)}


def _run_if_confirmed(plan: Plan[Result], session: Session, command: str, words: list[str]) -> Result | None:
    """Run a plan if it was shown last, and the person has typed `confirm`. Otherwise note it as shown."""
    shown_command, fingerprint = _shown.pop(session.id, ("", ""))
    if "confirm" in words and shown_command == command:
        return plan.run(fingerprint)
    _shown[session.id] = command, plan.fingerprint
    return None


def _how_to_confirm(command: str) -> str:
    confirming = f"{command} confirm"
    return _(
        "Nothing has changed yet, since a plan is shown first. To go ahead, type {command}",
        command=confirming,
    )


def _save(current: Session, typed: str) -> Iterator[str]:
    name = typed.removesuffix("confirm").strip()
    session = sessions.resolve(current.catalog, name or current.id, Scope.STORED)
    plan = save.SavePlan(session, save.SaveOptions())
    command = f"/dsh-save {name}".strip()
    if plan.destroys:
        saved = _run_if_confirmed(plan, current, command, typed.split())
    else:
        saved = plan.run(plan.fingerprint)
    if saved is None:
        yield _("Its unpushed save has turns that DSH's log no longer has. Replace it?")
        yield _how_to_confirm(command)
        return
    yield _("Saved {session}", session=saved.file or saved.ref)
    kinds = ", ".join(f"{kind} ({count})" for kind, count in saved.redactions.items())
    yield _("redacted: {kinds}", kinds=kinds or _("nothing"))
    if withheld := [*saved.private_files, *saved.instructions]:
        yield _("Withheld: {names}", names=", ".join(withheld))
    yield from map(str, saved.notices)
    yield _("Commit the export, or run git dsh push, to share it.")


def _load(current: Session, name: str) -> Iterator[str]:
    catalog = current.catalog
    options = load.LoadOptions()
    if name:
        session = sessions.resolve(catalog, name, Scope.EXPORTED)
        loaded = [load.LoadPlan(session, options).run()]
    else:
        plans = load.plan_new(catalog, options, everything=False)[0]
        done = outcomes.each(plans, load.LoadPlan.run, lambda plan: plan.label)
        yield from (f"{outcome.name}: {outcome.error.reason}" for outcome in done if outcome.error)
        loaded = [outcome.result for outcome in done if outcome.result]
    for copy in loaded:
        yield _('Loaded "{title}". It is in the sidebar.', title=copy.title or copy.id)
        yield from map(str, copy.notices)
        yield _OPEN_MARK + copy.id
    if not loaded:
        yield _("Nothing new to load.")


def _rewind(session: Session, typed: str) -> Iterator[str]:
    if not session.logs:
        raise DshGitError("session-empty")
    if not typed:
        yield from (f"{turn}  {prompt}" for turn, prompt in review.turns.prompts(session).items())
        yield _("Type /dsh-rewind N to see what going back to the end of turn N would do.")
        return
    number, *words = typed.split()
    is_number = number.isascii() and number.isdigit() and len(number) < 10
    unknown_words = set(words) - {"confirm", "keep-changes"}
    if not is_number or unknown_words:
        raise UsageError("rewind-usage")
    options = RewindOptions(turn=int(number), keep_changes="keep-changes" in words)
    plan = load.RewindPlan(session, options)
    command = f"/dsh-rewind {number}{' keep-changes' * options.keep_changes}"
    planned = _run_if_confirmed(plan, session, command, words) or plan.preview
    yield from _describe(planned)
    if planned.id:
        yield from map(str, planned.notices)
        yield _("Made {session}, which ends with turn {turn}.", session=short(planned.id), turn=planned.turn)
        yield _OPEN_MARK + planned.id
    elif planned.is_possible:
        yield _how_to_confirm(command)
    else:
        yield _("Not rewound: the files cannot all be rolled back.")
        yield _(
            "Settle that with `git dsh rewind` in a terminal, or type /dsh-rewind {turn} keep-changes",
            turn=number,
        )


def _describe(planned: Rewind) -> Iterator[str]:
    text = _("Rewind {session} to turn {turn} of {last}.")
    yield text.format(session=f'"{planned.title}"', turn=planned.turn, last=planned.last_turn)
    if (report := planned.rollback) is None:
        yield _("The files stay as they are.")
        return
    yield from (f"  {_('stop')}  {process.name} ({process.pid})" for process in report.processes)
    yield from (f"  {_(step.action)}  {step.path}" for step in report.steps)
    for path, lines in report.overwritten.items():
        yield _("Overwrites someone else's work in {path}:", path=path)
        yield from (f"    {line}" for line in lines)
    yield from (f"  {conflict.path}: {conflict.reason}" for conflict in report.conflicts)
    yield from (f"  {question.path}: {question.why}" for question in report.questions)
    yield from (f"  {path}: {why}" for path, why in report.left_alone.items())
    yield from (f"  {_('turn {turn}', turn=gap.turn)}: {gap.reason}" for gap in report.hiding_gaps)


_COMMANDS: dict[str, Callable[[Session, str], Iterator[str]]] = {
    "save": _save,
    "load": _load,
    "rewind": _rewind,
}
