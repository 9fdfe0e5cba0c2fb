"""Titles that are safe to show. The host makes one from a prompt, which may hold a secret."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dsh_git import exports, host, redaction
from dsh_git.errors import DshGitError, explain
from dsh_git.host import StoredLog
from dsh_git.project import Project
from dsh_git.redaction import Redactor
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.store import records

_PASSING_PROBLEMS = ("system-error", "file-held-open")  # They can end with no change to the log.
_PLAIN_WORDS = re.compile(r"(?!.*(?i:pass|secret))(?:[A-Z]?[a-z]{1,15}\b|[ ,.?]|[^\x00-\x7f])*+")


class Caption(NamedTuple):
    """An export's file name and title, with any secret in them masked."""

    file: str
    title: str


def of_logs(project: Project, logs: Sequence[StoredLog]) -> dict[str, records.LogSummary]:
    """Return the logs' summaries by id. Only those that have changed since the last time are read."""
    if not logs:
        return {}
    known = _cached_summaries(project)
    stale = [log for log in logs if not _is_current(known.get(log.id), log)]
    if stale:
        known |= _read_summaries(project, stale)
        with suppress(OSError):  # The next command then reads them again.
            project.store.caches.titles.write(records.Titles(rules=project.rules_stamp, sessions=known))
    return known


def _cached_summaries(project: Project) -> dict[str, records.LogSummary]:
    """Return the summaries that are kept, if today's rules have redacted them."""
    with suppress(DshGitError):  # Without the cache, each log is read.
        cache = project.store.caches.titles.read()
        if cache and cache.rules == project.rules_stamp:
            return cache.sessions
    return {}


def _is_current(row: records.LogSummary | None, log: StoredLog) -> bool:
    """Tell whether reading a log again would give this summary again."""
    if row is None or row.stamp != (log.size, log.modified):
        return False
    return row.problem is None or row.problem.code not in _PASSING_PROBLEMS


def _read_summaries(project: Project, logs: Sequence[StoredLog]) -> dict[str, records.LogSummary]:
    """Read these logs, and redact their titles."""
    redactor = Redactor(project.rules_for_names)
    rows = {log.id: _read_summary(log, redactor) for log in logs}
    redactor.settle()
    for row in rows.values():
        redacted = redactor.rewrite({"title": row.title})[0]
        row.title = redacted["title"]
    return rows


def _read_summary(log: StoredLog, redactor: Redactor) -> records.LogSummary:
    """Return a log's summary with its title still raw, and let the redactor read what bears on that."""
    row = records.LogSummary(stamp=(log.size, log.modified), problem=log.problem)
    try:
        if not log.problem:
            outline = host.logs.outline(log.path)
            row.title = outline.title
            row.events = outline.events
            row.turns = outline.turns
            row.problem = outline.problem
            redactor.read([outline.title, outline.evidence])
    except (DshGitError, OSError) as error:
        row.problem = explain(error).reason
    return row


def of_exports(
    project: Project, listed: Mapping[StoredExport, exports.Summary | None]
) -> dict[StoredExport, Caption]:
    """Return each export's caption. Anyone may have written its title, and its file is named after that."""
    titles = [summary.title if summary else "" for summary in listed.values()]
    is_any_foreign = any(summary and not summary.redacted_by_us for summary in listed.values())
    # Starting the scanner is slow, and a title of ours that is plain words does not need it.
    safe_titles = titles
    if is_any_foreign or not all(map(_is_plain_words, titles)):
        rules = replace(project.rules_for_names, with_providers=is_any_foreign)
        safe_titles = redaction.mask(list(titles), rules)
    captions = {}
    for stored, title, safe_title in zip(listed, titles, safe_titles, strict=True):
        file = stored.label if safe_title == title else exports.file_names.masked(stored.name)
        captions[stored] = Caption(file=file, title=safe_title)
    return captions


def _is_plain_words(title: str) -> bool:
    without_placeholders = re.sub(redaction.placeholders.PATTERN, "", title)
    return bool(_PLAIN_WORDS.fullmatch(without_placeholders))
