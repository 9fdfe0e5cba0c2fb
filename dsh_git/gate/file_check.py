"""Validating and scanning one file. Every gate comes down to this."""

import json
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
    """It never holds a secret's value."""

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
    """`export` is the redacted document, if the file is a readable one. `file` is safe to show."""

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
        fixable = () if self.export is None else ("secret", "secret-in-name")
        return [problem for problem in self.problems if problem.rule not in fixable]

    def problem(self, rule: Rule, message: Reason, fix: Reason) -> Problem:
        return Problem(self.file, rule, message, fix, commit=self.source.commit)

    def secret_fix(self) -> Reason:
        if self.source.in_ref:
            return Reason("fix-secret-in-ref")
        if self.source.commit:
            return Reason("fix-secret-in-commit")
        return Reason(
            "fix-secret-in-file", path=PurePosixPath(self.file).parent if "***" in self.file else self.file
        )


def examine(
    source: CheckedFile, rules: Rules, *, to_fix: bool = False, scanner: VersionScanner | None = None
) -> Examination:
    """A `scanner` saves the work that earlier versions have had."""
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
    """As a hook does. What this person has sealed passes on a branch whose policy does not seal."""
    result = examine(source, project.rules, to_fix=to_fix, scanner=scanner)
    if result.sealed_session and not project.policy.seal:
        file = project.store.save_note(result.sealed_session)
        if (last := file.read()) and last.recipients and file.trust(last) is Trust.VOUCHED:
            result.problems = [problem for problem in result.problems if problem.rule != "sealing"]
    return result


def _examine_place(result: Examination) -> None:
    source = result.source
    if source.mode not in FILE_MODES:
        raise InvalidDataError("export-is-link-or-submodule")
    folders = source.path.partition(f"{file_names.FOLDER}/")[2].removesuffix(source.name)
    if folders and redaction.mask(folders, result.rules) != folders:
        result.file = f"{file_names.FOLDER}/***"
        raise InvalidDataError("secret-in-folder-name")


def _plain_text(source: CheckedFile) -> str | None:
    if source.name.lower() not in _TEXT_FILES and not (source.in_ref and source.name == refs.RETRACTION):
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
        result.problems.append(
            replace(result.problem("secret", Reason("secret-found", kind=kind), fix), kind=kind)
        )


def _examine_envelope(result: Examination, sealed: Envelope) -> None:
    _scan_value(result, [sealed.readable_fields(), result.source.path])
    result.sealed_session = sealed.clear["id"]
    if result.rules.policy.seal:
        result.unscanned = Reason("sealed-not-scanned")
    else:
        fix = Reason("fix-sealed-in-commit" if result.source.commit else "fix-sealed-in-file")
        result.problems.append(result.problem("sealing", Reason("sealed-not-scanned"), fix))


def _note_if_unsealed(result: Examination, session: str) -> None:
    if result.rules.policy.seal:
        # Saving again would only add to a ref's history.
        fix = Reason("fix-by-retracting", session=refs.key_for(session))
        result.problems.append(
            result.problem(
                "sealing", Reason("not-sealed"), fix if result.source.in_ref else Reason("fix-not-sealed")
            )
        )


def _examine_journal(result: Examination) -> None:
    document = journal.shared.parse(result.source.read(journal.shared.LARGEST_BLOB))
    if "ciphertext" in document:
        _examine_envelope(result, Envelope.of(document))
        return
    journal.shared.entries(document)
    journal.shared.pushed_lines(document)
    _scan_value(result, document)
    _note_if_unsealed(result, str(document.get("session")))


def _examine_export(result: Examination, scanner: VersionScanner | None, *, to_fix: bool) -> None:
    source, rules = result.source, result.rules
    exports.require_size(source.size)
    with source.open() as stream:
        export = scanner.read(stream) if scanner else exports.read(stream)
    if isinstance(export, Envelope):
        _examine_envelope(result, export)
        return
    result.export = export
    result.scrubbed = (
        scanner.scrub(export, rules)
        if scanner and not to_fix
        else exports.scrub(export, rules, settle=to_fix)
    )
    is_name_a_secret = redaction.mask(source.name, rules) != source.name
    result.name_leaks = is_name_a_secret or file_names.leaks(
        source.name,
        export.title,
        [*result.scrubbed.values, *filter(redaction.strength.is_strong, rules.known)],
    )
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
