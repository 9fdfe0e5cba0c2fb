"""A check's report as text, SARIF 2.1.0 or GitHub annotations."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from dsh_git.actions.check import Report
from dsh_git.actions.examine import Problem
from dsh_git.cli.output import count
from dsh_git.jsontext import Object
from dsh_git.terminal import one_line

_RULES = {
    "secret": "A session export holds a secret.",
    "secret-in-name": "A session export's file name holds a secret.",
    "invalid": "A session export is not valid.",
    "unknown-format": "A session export is in a format that this release does not know.",
    "sealing": "A session export's sealing disagrees with the policy.",
}
_SHOWN_PER_FILE = 20


def _what(problem: Problem) -> str:
    places = [f"commit {problem.commit[:10]}"] if problem.commit else []
    places += [f"subagent {problem.subagent}"] if problem.subagent else []
    places += [f"event {problem.event}"] if problem.event is not None else []
    return problem.message + (f" ({', '.join(places)})" if places else "")


def problem_lines(problems: Sequence[Problem]) -> Iterator[str]:
    groups: dict[tuple[str, str, str], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.file, problem.commit, problem.fix), []).append(problem)
    for (file, _, fix), group in groups.items():
        for problem in group[:_SHOWN_PER_FILE]:
            yield one_line(f"{file}:{problem.line}: {_what(problem)}")
        if len(group) > _SHOWN_PER_FILE:
            yield f"  and {len(group) - _SHOWN_PER_FILE} more (--json lists all)"
        yield f"  fix: {one_line(fix)}"


def _summary(report: Report, *, with_refs: bool) -> str:
    checked = count(report.checked, "file") + (
        f" and {count(report.refs, 'session ref')}" if with_refs or report.refs else ""
    )
    return f"Checked {checked}: {count(len(report.problems), 'problem') if report.problems else 'clean'}."


def text(report: Report, *, with_refs: bool = False) -> Iterator[str]:
    yield from problem_lines(report.problems)
    for file, what in report.unscanned.items():
        yield one_line(f"{file}: {what}")
    yield _summary(report, with_refs=with_refs)


def _annotation(level: str, file: str, line: int, message: str) -> str:
    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    name = data(file).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} file={name},line={line},title=dsh-git::{data(message)}"


def github(report: Report, *, with_refs: bool) -> Iterator[str]:
    for problem in report.problems:
        yield _annotation("error", problem.file, problem.line, f"{_what(problem)}. Fix: {problem.fix}")
    for file, what in report.unscanned.items():
        yield _annotation("notice", file, 1, what)
    yield _summary(report, with_refs=with_refs)


def sarif(report: Report) -> Object:
    def location(file: str, line: int) -> Object:
        artifact = {"uri": quote(file, errors="surrogateescape")}
        return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}

    results = [
        {
            "ruleId": problem.rule,
            "level": "error",
            "message": {"text": f"{_what(problem)}. Fix: {problem.fix}"},
            "locations": [location(problem.file, problem.line)],
        }
        for problem in report.problems
    ]
    notes = [
        {"level": "note", "message": {"text": what}, "locations": [location(file, 1)]}
        for file, what in report.unscanned.items()
    ]
    rules = [{"id": rule, "shortDescription": {"text": about}} for rule, about in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "dsh-git", "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
