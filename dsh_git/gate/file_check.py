"""Validating and scanning one file. Every gate comes down to this."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from dsh_git import exports, host, journal, limits, redaction, refs
from dsh_git.errors import InvalidDataError, explain
from dsh_git.exports import Envelope, Export, Scrubbed, VersionScanner, file_names
from dsh_git.gate.checked_files import CheckedFile
from dsh_git.git import FILE_MODES
from dsh_git.jsontext import Json
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.redaction import Redactor, Rules
from dsh_git.store import Trust

Rule = Literal["secret", "secret-in-name", "invalid", "unknown-format", "sealing"]
# What people keep beside exports. These are scanned as text; any other file must be an export.
_TEXT_FILES = ("readme.md", "readme", ".gitkeep", ".gitignore", ".gitattributes")


@dataclass(frozen=True)
class Problem:
    """Something that makes a check fail. It never holds a secret's value."""

    file: str
    rule: Rule
    message: Reason
    fix: Reason
    kind: str = ""
    line: int = 1
    event: int | None = None
    subagent: int = 0
    commit: str = ""


@dataclass
class Examination:
    """What was found in one file.

    `export` is the redacted document, if the file is a readable one. `file` is safe to show.
    """

    source: CheckedFile
    rules: Rules
    file: str
    problems: list[Problem] = field(default_factory=list)
    unscanned: Reason | None = None
    export: Export | None = None
    scrubbed: Scrubbed = field(default_factory=Scrubbed)
    name_leaks: bool = False
    sealed_session: str = ""

    @property
    def unfixable(self) -> list[Problem]:
        """Return the problems that redacting the file would leave."""
        fixable = () if self.export is None else ("secret", "secret-in-name")
        return [problem for problem in self.problems if problem.rule not in fixable]

    def problem(self, rule: Rule, message: Reason, fix: Reason) -> Problem:
        return Problem(self.file, rule, message, fix, commit=self.source.commit)

    def secret_fix(self) -> Reason:
        """Return the way to get rid of a secret, which depends on where the file is."""
        if self.source.in_ref:
            return Reason("fix-secret-in-ref")
        if self.source.commit:
            return Reason("fix-secret-in-commit")
        is_masked = "***" in self.file
        return Reason("fix-secret-in-file", path=PurePosixPath(self.file).parent if is_masked else self.file)


def examine(
    source: CheckedFile, rules: Rules, *, to_fix: bool = False, scanner: VersionScanner | None = None
) -> Examination:
    """Validate and scan a file. A `scanner` saves the work that earlier versions have had."""
    redaction.warm_up()
    result = Examination(source, rules, file_names.cautious(source.path))
    try:
        _examine_place(result)
        if source.in_ref and source.name == refs.JOURNAL:
            _examine_journal(result)
        elif (text := _plain_text(source)) is not None:
            _scan_value(result, text)
        else:
            _examine_export(result, scanner, to_fix=to_fix)
    except Exception as error:  # Whatever stops one file's scan must not end the others'.
        failure = explain(error)
        rule: Rule = "unknown-format" if isinstance(error, host.formats.UnknownFormatError) else "invalid"
        problem = result.problem(rule, failure.reason.at(None), failure.hint or Reason("fix-invalid-export"))
        result.problems.append(replace(problem, line=failure.line or 1))
        result.export = None
    return result


def examine_own(
    source: CheckedFile, project: Project, *, to_fix: bool = False, scanner: VersionScanner | None = None
) -> Examination:
    """Examine a file for a hook. What this person has sealed passes on a branch that does not seal."""
    result = examine(source, project.rules, to_fix=to_fix, scanner=scanner)
    if result.sealed_session and not project.policy.seal and _was_sealed_here(project, result.sealed_session):
        result.problems = [problem for problem in result.problems if problem.rule != "sealing"]
    return result


def _was_sealed_here(project: Project, session_id: str) -> bool:
    file = project.store.save_note(session_id)
    note = file.read()
    return bool(note and note.recipients and file.trust(note) is Trust.VOUCHED)


def _examine_place(result: Examination) -> None:
    """Refuse what is no regular file, and a file in a folder whose name holds a secret."""
    source = result.source
    if source.mode not in FILE_MODES:
        raise InvalidDataError("export-is-link-or-submodule")
    _, *inside = re.split(f"(?i){re.escape(file_names.FOLDER)}/", source.path, maxsplit=1)
    folders = "".join(inside).removesuffix(source.name)
    if folders and redaction.mask(folders, result.rules) != folders:
        result.file = f"{file_names.FOLDER}/***"
        raise InvalidDataError("secret-in-folder-name")


def _plain_text(source: CheckedFile) -> str | None:
    """Return the text of a file that need not be an export, or None if it must be read as one."""
    is_retraction_mark = source.in_ref and source.name == refs.RETRACTION
    if source.name.lower() not in _TEXT_FILES and not is_retraction_mark:
        return None
    data = source.read(limits.POLICY_BYTES)
    text = data.decode(json.detect_encoding(data), errors="replace")
    if '"events"' in text and '"seq"' in text:
        return None
    if "\0" in text or "\ufffd" in text or text.startswith("version https://git-lfs"):
        raise InvalidDataError("not-text")
    return text


def _scan_value(result: Examination, value: Json) -> None:
    redactor = Redactor(result.rules)
    redactor.read(value)
    secrets = redactor.rewrite(value)[1] if redactor.settle() else []
    fix = result.secret_fix() if result.source.commit else Reason("fix-secret-in-text")
    for kind in sorted({secret.kind for secret in secrets}):
        problem = result.problem("secret", Reason("secret-found", kind=kind), fix)
        result.problems.append(replace(problem, kind=kind))


def _examine_envelope(result: Examination, sealed: Envelope) -> None:
    _scan_value(result, [sealed.readable_fields(), result.source.path])
    result.sealed_session = sealed.clear["id"]
    if result.rules.policy.seal:
        result.unscanned = Reason("sealed-not-scanned")
    else:
        fix = Reason("fix-sealed-in-commit" if result.source.commit else "fix-sealed-in-file")
        result.problems.append(result.problem("sealing", Reason("sealed-not-scanned"), fix))


def _note_if_unsealed(result: Examination, session: str) -> None:
    """Add a problem for a file in the clear, if the policy seals."""
    if not result.rules.policy.seal:
        return
    if result.source.in_ref:  # Saving again would only add to a ref's history.
        fix = Reason("fix-by-retracting", session=refs.key_for(session))
    else:
        fix = Reason("fix-not-sealed")
    result.problems.append(result.problem("sealing", Reason("not-sealed"), fix))


def _examine_journal(result: Examination) -> None:
    document = journal.shared.parse(result.source.read(journal.shared.LARGEST_BLOB))
    if "ciphertext" in document:
        _examine_envelope(result, Envelope.of(document))
        return
    journal.shared.require_well_formed(document)
    _scan_value(result, document)
    _note_if_unsealed(result, str(document.get("session")))


def _examine_export(result: Examination, scanner: VersionScanner | None, *, to_fix: bool) -> None:
    source = result.source
    rules = result.rules
    exports.require_size(source.size)
    with source.open() as stream:
        export = scanner.read(stream) if scanner else exports.read(stream)
    if isinstance(export, Envelope):
        _examine_envelope(result, export)
        return
    result.export = export
    if scanner and not to_fix:
        result.scrubbed = scanner.scrub(export, rules)
    else:
        result.scrubbed = exports.scrub(export, rules, settle=to_fix)
    result.name_leaks = _name_leaks(source.name, export, result.scrubbed, rules)
    result.file = file_names.masked(source.path) if result.name_leaks else source.path
    fix = result.secret_fix()
    if result.name_leaks:
        result.problems.append(result.problem("secret-in-name", Reason("secret-in-name"), fix))
    for finding in result.scrubbed.findings:
        problem = result.problem("secret", Reason("secret-found", kind=finding.kind), fix)
        result.problems.append(replace(problem, **vars(finding)))
    if export.attachments:
        result.unscanned = Reason("images-not-scanned", count=len(export.attachments))
    _note_if_unsealed(result, export.id)


def _name_leaks(name: str, export: Export, scrubbed: Scrubbed, rules: Rules) -> bool:
    if redaction.mask(name, rules) != name:
        return True
    secrets = [*scrubbed.values, *filter(redaction.strength.is_strong, rules.known)]
    return file_names.leaks(name, export.title, secrets)
