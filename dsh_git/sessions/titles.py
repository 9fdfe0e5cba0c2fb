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

_PLAIN_WORDS = re.compile(r"(?!.*(?i:pass|secret))(?:[A-Z]?[a-z]{1,15}\b|[ ,.?]|[^\x00-\x7f])*+")


class Caption(NamedTuple):
    file: str
    title: str


def of_logs(project: Project, logs: Sequence[StoredLog]) -> dict[str, records.LogSummary]:
    """Only the logs that have changed since the last time are read."""
    if not logs:
        return {}
    known: dict[str, records.LogSummary] = {}
    with suppress(DshGitError):
        if (cache := project.store.caches.titles.read()) and cache.rules == project.rules_stamp:
            known = cache.sessions
    if stale := [
        log for log in logs if log.id not in known or known[log.id].stamp != (log.size, log.modified)
    ]:
        redactor = Redactor(project.rules_for_names)
        fresh = {log.id: _read_title(log, redactor) for log in stale}
        redactor.settle()
        for row in fresh.values():
            row.title = redactor.rewrite({"title": row.title})[0]["title"]
        known |= fresh
        with suppress(OSError):
            project.store.caches.titles.write(records.Titles(project.rules_stamp, known))
    return known


def _read_title(log: StoredLog, redactor: Redactor) -> records.LogSummary:
    row = records.LogSummary((log.size, log.modified), problem=log.problem)
    try:
        if not log.problem:
            outline = host.logs.outline(log.path)
            row.title, row.events, row.turns = outline.title, outline.events, outline.turns
            row.problem = outline.problem
            redactor.read([outline.title, outline.evidence])
    except (DshGitError, OSError) as error:
        row.problem = explain(error).reason
    return row


def of_exports(
    project: Project, listed: Mapping[StoredExport, exports.Summary | None]
) -> dict[StoredExport, Caption]:
    """Anyone may have written an export's title, and its file is named after that."""
    titles = masked = [summary.title if summary else "" for summary in listed.values()]
    is_foreign = any(summary and not summary.redacted_by_us for summary in listed.values())
    # Starting the scanner is slow, and a title of ours that is plain words does not need it.
    is_plain = all(
        _PLAIN_WORDS.fullmatch(re.sub(redaction.placeholders.PATTERN, "", text)) for text in titles
    )
    if is_foreign or not is_plain:
        masked = redaction.mask(list(titles), replace(project.rules_for_names, with_providers=is_foreign))
    return {
        stored: Caption(stored.label if safe == title else exports.file_names.masked(stored.name), safe)
        for stored, title, safe in zip(listed, titles, masked, strict=True)
    }
