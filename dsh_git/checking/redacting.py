"""Redacting exports in place, whoever wrote them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dsh_git import exports, files, outcomes
from dsh_git.checking import sources
from dsh_git.checking.examining import Examination, examine
from dsh_git.errors import InvalidDataError
from dsh_git.exports import Export, naming
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.redaction import Rules


@dataclass(frozen=True)
class Redacted:
    file: str
    redactions: dict[str, int]
    renamed_to: str | None = None
    note: Reason | None = None


def redact(paths: Sequence[Path], rules: Rules, *, dry_run: bool) -> list[Outcome[Redacted]]:
    found = [file for path in paths for file in (sources.files_under([path]) if path.is_dir() else [path])]
    work = partial(redact_file, rules=rules, dry_run=dry_run)
    return outcomes.each(found, work, lambda file: naming.cautious(str(file)))


def fixed(examination: Examination) -> Export | None:
    """The export to write in place of what was examined, if that needs writing. Raises if none would do."""
    for problem in examination.unfixable:
        if problem.rule != "sealing":
            raise (
                InvalidDataError(problem.message)
                .at_line(problem.line)
                .within(problem.file)
                .with_hint(problem.fix)
            )
    if examination.export is None or not examination.scrubbed.findings:
        return None
    exports.note_redactions(examination.export, examination.scrubbed)
    return examination.export


def clean_name(export: Export, folder: Path) -> str:
    taken = {name.lower() for name in os.listdir(folder)} if folder.is_dir() else set()
    return naming.file_name(export.title, export.id, taken)


def redact_file(path: Path, rules: Rules, *, dry_run: bool = False, rename_to: str | None = None) -> Redacted:
    before = path.lstat()
    examination = examine(sources.file_source(path), rules, to_fix=True)
    export = fixed(examination)
    if examination.export and examination.name_leaks:
        rename_to = rename_to or clean_name(examination.export, path.parent)
    if export and not dry_run:
        with files.staging(path, export.chunks(), before.st_mode & 0o777):
            if (path.lstat().st_mtime_ns, path.lstat().st_size) != (before.st_mtime_ns, before.st_size):
                raise InvalidDataError("changed-while-redacting", file=examination.file)
    if rename_to and not dry_run:
        files.rename(path, path.with_name(rename_to))
    return Redacted(examination.file, dict(examination.scrubbed.kinds), rename_to, examination.unscanned)
