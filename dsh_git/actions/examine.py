"""Validating and scanning one file. Every gate comes down to this."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from dsh_git import limits
from dsh_git.actions.catalog import Opener
from dsh_git.errors import InvalidDataError, explain
from dsh_git.exports import cursor, naming, reading, scrubbing
from dsh_git.exports.document import Export
from dsh_git.exports.envelope import Envelope
from dsh_git.git.repository import FILE_MODES
from dsh_git.host.formats import UnknownFormatError
from dsh_git.jsontext import Json
from dsh_git.redaction import providers
from dsh_git.redaction.redactor import Redactor, Rules, mask
from dsh_git.refs import sessions, shared_journal

# What people keep beside exports. These are scanned as text; any other file must be an export.
_COMPANIONS = ("readme.md", "readme", ".gitkeep", ".gitignore", ".gitattributes")


@dataclass(frozen=True)
class Source:
    path: str
    open: Opener
    size: int
    mode: str = FILE_MODES[0]
    commit: str = ""
    in_ref: bool = False

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def read(self, limit: int) -> bytes:
        if self.size > limit:
            raise InvalidDataError(f"the file is over the limit of {limits.describe(limit)}")
        with self.open() as stream:
            return stream.read()


@dataclass(frozen=True)
class Problem:
    """`rule` is secret, secret-in-name, invalid, unknown-format or sealing. It never holds a value."""

    file: str
    rule: str
    message: str
    fix: str
    kind: str = ""
    line: int = 1
    event: int | None = None
    subagent: int = 0
    commit: str = ""


@dataclass
class Examination:
    """`export` is the redacted document, if the file is a readable one. `file` is safe to show."""

    file: str
    problems: list[Problem] = field(default_factory=list)
    unscanned: str = ""
    export: Export | None = None
    scrubbed: scrubbing.Scrubbed = field(default_factory=scrubbing.Scrubbed)
    name_leaks: bool = False

    @property
    def unfixable(self) -> list[Problem]:
        return [one for one in self.problems if self.export is None or not one.rule.startswith("secret")]


def examine(source: Source, rules: Rules, *, to_fix: bool = False) -> Examination:
    providers.warm_up()
    result = Examination(naming.cautious(source.path))
    try:
        if source.mode not in FILE_MODES:
            raise InvalidDataError("it is a symlink or a submodule; an export must be a regular file")
        folders = source.path.partition(f"{naming.FOLDER}/")[2].removesuffix(source.name)
        if folders and mask(folders, rules) != folders:
            result.file = f"{naming.FOLDER}/***"
            raise InvalidDataError("the name of a folder above it holds a secret", hint="rename that folder")
        if source.in_ref and source.name == sessions.JOURNAL:
            _journal(source, rules, result)
        elif not _is_plain_text(source, rules, result):
            _document(source, rules, result, to_fix=to_fix)
    except (InvalidDataError, OSError) as error:
        failure = explain(error)
        rule = "unknown-format" if isinstance(error, UnknownFormatError) else "invalid"
        message = failure.message.replace(source.name, PurePosixPath(result.file).name)
        line, _, rest = message.removeprefix("line ").partition(": ")
        fix = failure.hint or "save the session again with `git dsh save`, or remove the file"
        place = (rest, int(line)) if line.isdigit() else (message, 1)
        result.export = None
        result.problems.append(Problem(result.file, rule, place[0], fix, line=place[1], commit=source.commit))
    return result


def _fix(source: Source, file: str) -> str:
    if source.in_ref:
        return "rotate the secret, then run `git dsh push` if it is unpushed, or `git dsh retract`"
    if source.commit:
        return "rotate the secret, then rewrite the commit with the export redacted"
    return f"run `git dsh redact {PurePosixPath(file).parent if '***' in file else file}`"


def _scan_value(value: Json, source: Source, rules: Rules, result: Examination) -> None:
    redactor = Redactor(rules)
    redactor.read(value)
    kinds: Iterable[str] = {secret.kind for secret in redactor.rewrite(value)[1]} if redactor.settle() else ()
    fix = _fix(source, result.file) if source.commit else "remove it from the file"
    for kind in sorted(kinds):
        result.problems.append(
            Problem(result.file, "secret", f"secret found: {kind}", fix, kind, commit=source.commit)
        )


def _is_plain_text(source: Source, rules: Rules, result: Examination) -> bool:
    if source.name.lower() not in _COMPANIONS and not (source.in_ref and source.name == sessions.RETRACTION):
        return False
    data = source.read(limits.POLICY_BYTES)
    text = data.decode(json.detect_encoding(data), errors="replace")
    if '"events"' in text and '"seq"' in text:
        return False
    if "\0" in text or "\ufffd" in text or text.startswith("version https://git-lfs"):
        raise InvalidDataError("it is not text, so it cannot be scanned")
    _scan_value(text, source, rules, result)
    return True


def _sealing(source: Source, result: Examination, message: str, fix: str) -> None:
    result.problems.append(Problem(result.file, "sealing", message, fix, commit=source.commit))


def _envelope(sealed: Envelope, source: Source, rules: Rules, result: Examination) -> None:
    _scan_value([sealed.readable_fields(), source.path], source, rules, result)
    if rules.policy.seal:
        result.unscanned = "sealed, not scanned"
    else:
        where = (
            "in an earlier push, since commits are checked under the policy before them"
            if source.commit
            else "in .dsh-git.yaml"
        )
        _sealing(
            source, result, "sealed, not scanned", f"set `seal: true` {where}, or save it again unsealed"
        )


def _require_unsealed_allowed(source: Source, rules: Rules, result: Examination) -> None:
    if rules.policy.seal:
        _sealing(
            source,
            result,
            "not sealed, though the policy has `seal: true`",
            "run `git dsh save` for it again",
        )


def _journal(source: Source, rules: Rules, result: Examination) -> None:
    journal = shared_journal.parse(source.read(2 * limits.SHARED_JOURNAL_BYTES))
    if "ciphertext" in journal:
        return _envelope(Envelope.of(journal), source, rules, result)
    shared_journal.entries(journal)
    _scan_value(journal, source, rules, result)
    return _require_unsealed_allowed(source, rules, result)


def _document(source: Source, rules: Rules, result: Examination, *, to_fix: bool) -> None:
    cursor.require_size(source.size)
    with source.open() as stream:
        export = reading.read(stream)
    if isinstance(export, Envelope):
        return _envelope(export, source, rules, result)
    result.export, result.scrubbed = export, scrubbing.scrub(export, rules, settle=to_fix)
    secrets = [*result.scrubbed.values, *rules.known]
    result.name_leaks = mask(source.name, rules) != source.name or naming.leaks(
        source.name, export.title, secrets
    )
    file = result.file = naming.masked(source.path) if result.name_leaks else source.path
    fix = _fix(source, file)
    if result.name_leaks:
        result.problems.append(
            Problem(file, "secret-in-name", "the file's name holds a secret", fix, commit=source.commit)
        )
    for one in result.scrubbed.findings:
        message = f"secret found: {one.kind}"
        result.problems.append(
            Problem(file, "secret", message, fix, one.kind, one.line, one.event, one.subagent, source.commit)
        )
    if export.attachments:
        result.unscanned = f"{len(export.attachments)} image(s), not scanned"
    return _require_unsealed_allowed(source, rules, result)
