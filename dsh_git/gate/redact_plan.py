"""Redacting exports in place, whoever wrote them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_git import exports, files, plans
from dsh_git.errors import InvalidDataError
from dsh_git.exports import Export, file_names
from dsh_git.gate import checked_files
from dsh_git.gate.file_check import Examination, examine
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.redaction import Rules


@dataclass(frozen=True)
class Redacted:
    """What redacting did to one file. `note` says what could not be scanned."""

    file: str
    redactions: dict[str, int]
    renamed_to: str | None = None
    note: Reason | None = None


class RedactPlan(Plan[Redacted]):
    """Redacting one export in place. It is renamed to `rename_to`, or if its name holds a secret."""

    def __init__(self, path: Path, rules: Rules, rename_to: str | None = None) -> None:
        self.label = file_names.cautious(path.as_posix())
        self._path = path
        self._rules = rules
        self._rename_to = rename_to

    def _examine(self) -> tuple[Export | None, Redacted]:
        """Return the export to write, if any, and what to tell of it."""
        examination = examine(checked_files.file_source(self._path), self._rules, to_fix=True)
        export = export_to_write(examination)
        name = self._rename_to
        if examination.export and examination.name_leaks:
            name = name or clean_name(examination.export, self._path.parent)
        result = Redacted(
            file=examination.file,
            redactions=dict(examination.scrubbed.kinds),
            renamed_to=name,
            note=examination.unscanned,
        )
        return export, result

    def _foresee(self) -> Redacted:
        return self._examine()[1]

    @property
    def fingerprint(self) -> str:
        status = self._path.lstat()
        return plans.digest(status.st_mtime_ns, status.st_size)

    @property
    def is_idle(self) -> bool:
        return not (self.preview.redactions or self.preview.renamed_to)

    def run(self, shown: str | None = None) -> Redacted:
        self._require_as_shown(shown)
        before = self.fingerprint
        export, result = self._examine()
        if export:
            with files.staging(self._path, export.chunks(), self._path.lstat().st_mode & 0o777):
                if self.fingerprint != before:
                    raise InvalidDataError("changed-while-redacting", file=result.file)
        if result.renamed_to:
            files.rename(self._path, self._path.with_name(result.renamed_to))
        return result


def plan_redactions(paths: Sequence[Path], rules: Rules) -> list[RedactPlan]:
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            found += checked_files.files_under([path])
        else:
            found.append(path)
    return [RedactPlan(file, rules) for file in found]


def export_to_write(examination: Examination) -> Export | None:
    """Return the export to write in place of what was examined, if any need be. Raises if none would do."""
    for problem in examination.unfixable:
        if problem.rule != "sealing":
            error = InvalidDataError(problem.message).at_line(problem.line).within(problem.file)
            raise error.with_hint(problem.fix)
    if examination.export is None or not examination.scrubbed.findings:
        return None
    exports.note_redactions(examination.export, examination.scrubbed)
    return examination.export


def clean_name(export: Export, folder: Path) -> str:
    """Return a name from an export's redacted title, which no file in the folder has."""
    taken = {name.lower() for name in os.listdir(folder)} if folder.is_dir() else set()
    return file_names.file_name(export.title, export.id, taken)
