"""A check's report as text, SARIF 2.1.0 or GitHub annotations."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from dsh_git.cli import output
from dsh_git.gate import CheckReport, Problem
from dsh_git.jsontext import Object
from dsh_git.messages import _, ngettext, speak
from dsh_git.terminal import one_line

_RULES = {
    "secret": (
        "A session export holds a secret.",
        "Rotate the secret, and run `git dsh redact` on the file.",
    ),
    "secret-in-name": (
        "A session export's file name holds a secret.",
        "Rotate the secret. `git dsh redact` renames the file.",
    ),
    "invalid": (
        "A session export is not valid.",
        "Save the session again with `git dsh save`, or remove the file.",
    ),
    "unknown-format": (
        "A session export is in a format that this release does not know.",
        "Upgrade dsh-git.",
    ),
    "sealing": (
        "A session export's sealing disagrees with the policy.",
        "Save the session again with `git dsh save`.",
    ),
}
_SHOWN_PER_FILE = 20


def _describe(problem: Problem) -> str:
    places = []
    if problem.commit:
        places.append(_("commit {commit}", commit=problem.commit[:10]))
    if problem.subagent:
        places.append(_("subagent {number}", number=problem.subagent))
    if problem.event is not None:
        places.append(_("event {number}", number=problem.event))
    return f"{problem.message} ({', '.join(places)})" if places else str(problem.message)


def _with_fix(problem: Problem) -> str:
    return _("{problem}. Fix: {fix}", problem=_describe(problem), fix=problem.fix)


def problem_lines(problems: Sequence[Problem]) -> Iterator[str]:
    """Yield a line for each problem. Those of one version of a file share the line that gives their fix."""
    groups: dict[tuple[str, str, str], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.file, problem.commit, str(problem.fix)), []).append(problem)
    for (file, _commit, fix), group in groups.items():
        for problem in group[:_SHOWN_PER_FILE]:
            yield one_line(f"{file}:{problem.line}: {_describe(problem)}")
        if len(group) > _SHOWN_PER_FILE:
            yield "  " + output.more(len(group) - _SHOWN_PER_FILE)
        yield "  " + _("fix: {fix}", fix=one_line(fix))


def _summary(report: CheckReport, *, with_refs: bool) -> str:
    checked = ngettext("{count} file", "{count} files", report.checked)
    if with_refs or report.refs:
        checked = ngettext(
            "{files} and {count} session ref", "{files} and {count} session refs", report.refs, files=checked
        )
    problems = ngettext("{count} problem", "{count} problems", len(report.problems))
    verdict = problems if report.problems else _("clean")
    return _("Checked {checked}: {verdict}.", checked=checked, verdict=verdict)


def text(report: CheckReport, *, with_refs: bool = False) -> Iterator[str]:
    yield from problem_lines(report.problems)
    for file, what in report.unscanned.items():
        yield one_line(f"{file}: {what}")
    yield _summary(report, with_refs=with_refs)


def _annotation(level: str, file: str, line: int, message: str) -> str:
    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    name = data(file).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} file={name},line={line},title=dsh-git::{data(message)}"


def github(report: CheckReport, *, with_refs: bool) -> Iterator[str]:
    for problem in report.problems:
        yield _annotation("error", problem.file, problem.line, _with_fix(problem))
    for file, what in report.unscanned.items():
        yield _annotation("notice", file, 1, str(what))
    yield _summary(report, with_refs=with_refs)


def sarif(report: CheckReport) -> Object:
    speak("en")  # Like --json, it is read by programs.

    def location(file: str, line: int) -> Object:
        artifact = {"uri": quote(file, errors="surrogateescape")}
        return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}

    results = [
        {
            "ruleId": problem.rule,
            "level": "error",
            "message": {"text": _with_fix(problem)},
            "locations": [location(problem.file, problem.line)],
        }
        for problem in report.problems
    ]
    notes = [
        {"level": "note", "message": {"text": str(what)}, "locations": [location(file, 1)]}
        for file, what in report.unscanned.items()
    ]
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": about},
            "fullDescription": {"text": about},
            "help": {"text": fix},
        }
        for rule, (about, fix) in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "dsh-git", "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
