"""Redacting exports in place, whoever wrote them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_git import files
from dsh_git.actions import batch, check
from dsh_git.actions.examine import Examination, examine
from dsh_git.errors import InvalidDataError
from dsh_git.exports import naming, scrubbing
from dsh_git.exports.document import Export
from dsh_git.redaction.redactor import Rules


@dataclass(frozen=True)
class Redacted:
    file: str
    redactions: dict[str, int]
    renamed_to: str | None = None
    note: str = ""


def redact(paths: Sequence[Path], rules: Rules, *, dry_run: bool) -> list[batch.Outcome[Redacted]]:
    found = [file for path in paths for file in (check.files_under([path]) if path.is_dir() else [path])]
    return batch.each(
        found, lambda file: redact_file(file, rules, dry_run=dry_run), lambda file: naming.cautious(str(file))
    )


def fixed(found: Examination) -> Export | None:
    """The export to write in place of what was examined, if that needs writing. Raises if none would do."""
    for problem in found.unfixable:
        if problem.rule != "sealing":
            raise InvalidDataError(
                f"{problem.file}: line {problem.line}: {problem.message}", hint=problem.fix
            )
    if found.export is None or not found.scrubbed.findings:
        return None
    scrubbing.record(found.export, found.scrubbed)
    return found.export


def clean_name(export: Export, folder: Path) -> str:
    taken = {name.lower() for name in os.listdir(folder)} if folder.is_dir() else set()
    return naming.file_name(export.title, export.id, taken)


def redact_file(path: Path, rules: Rules, *, dry_run: bool = False, rename_to: str | None = None) -> Redacted:
    before = path.lstat()
    found = examine(check.file_source(path), rules, to_fix=True)
    export = fixed(found)
    if found.export and found.name_leaks:
        rename_to = rename_to or clean_name(found.export, path.parent)
    if export and not dry_run:
        with files.staging(path, export.chunks(), before.st_mode & 0o777):
            if (path.lstat().st_mtime_ns, path.lstat().st_size) != (before.st_mtime_ns, before.st_size):
                raise InvalidDataError(
                    f"{found.file} changed while it was being redacted", hint="run it again"
                )
    if rename_to and not dry_run:
        files.rename(path, path.with_name(rename_to))
    return Redacted(found.file, dict(found.scrubbed.kinds), rename_to, found.unscanned)
