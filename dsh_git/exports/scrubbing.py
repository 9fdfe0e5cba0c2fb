"""Applying redaction to a whole export: head, headers, events, streams and subagents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dsh_git import progress
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports.document import DETAILS_VERSION, Export
from dsh_git.exports.exchanges import Exchanges, secrets_in_private_file
from dsh_git.host import formats, streams
from dsh_git.jsontext import Object
from dsh_git.redaction import Redactor, Rules, Secret

_ROUNDS = 6


@dataclass(frozen=True)
class Finding:
    """Where a secret stood. `subagent` counts from 1, and `event` is None in a head or header."""

    kind: str
    line: int = 1
    event: int | None = None
    subagent: int = 0


@dataclass
class Scrubbed:
    """`values` are secret wherever they stand, and the `ordinary` ones only where they stand as a secret."""

    findings: list[Finding] = field(default_factory=list)
    kinds: Counter[str] = field(default_factory=Counter)
    values: list[str] = field(default_factory=list, repr=False)
    ordinary: set[str] = field(default_factory=set, repr=False)
    allowed_values_used: int = 0
    opaque_dropped: int = 0

    def add(self, later: "Scrubbed") -> None:
        self.kinds += later.kinds
        self.values += later.values
        self.opaque_dropped += later.opaque_dropped


def scrub(
    export: Export,
    rules: Rules,
    *,
    originals: Sequence[Log] = (),
    withheld: Sequence[Object] = (),
    settle: bool = True,
) -> Scrubbed:
    """Replace every secret, in place. Those in `originals` and `withheld` events go wherever it repeats them.

    A replacement can uncover another secret, by shortening a line or ending a name. With `settle`,
    rounds follow until the result scans clean; a check needs only the first.
    """
    result = Scrubbed()
    for _ in range(_ROUNDS):
        redactor = Redactor(rules)
        redactor.read(export.head)
        for log in (*export.logs, *originals):
            _read(redactor, log)
        _read(redactor, Log({}, EventLog(withheld)))
        for placed in (placed for event in withheld for placed in secrets_in_private_file(event)):
            redactor.read_secret(*placed)
        changed = _rewrite(redactor, export, result) if redactor.settle() else []
        result.kinds.update(secret.kind for secret in redactor.numbers)
        result.values += redactor.values_present()
        result.ordinary |= redactor.ordinary_words()
        result.allowed_values_used = max(result.allowed_values_used, len(redactor.allowed_values_used))
        if not changed or not settle or _is_clean(changed, rules):
            return result
    raise InvalidDataError("redaction-unsettled")


def _read(redactor: Redactor, log: Log) -> None:
    redactor.read(log.header)
    exchanges = Exchanges()
    for group in streams.replies(log.events):
        _read_group(redactor, group)
        for placed in (placed for event in group for placed in exchanges.secrets_in(event)):
            redactor.read_secret(*placed)
        if group[0]["seq"] % 5000 == 4999:
            progress.report("scanning-events", done=f"{group[0]['seq'] + 1:,}", total=f"{len(log.events):,}")


def _read_group(redactor: Redactor, group: list[Object]) -> None:
    group = streams.folded(group) if len(group) > 1 else group
    for block in streams.blocks(group):
        block.join()
    for event in group:
        redactor.read(event)
        if event["type"] == "tool/result" and (view := streams.file_view(event)):
            redactor.read(view)


def _rewrite(redactor: Redactor, export: Export, result: Scrubbed) -> list[EventLog]:
    """Returns what changed, as logs to scan again."""
    changed = []
    for position, log in enumerate(export.logs):
        events = _rewrite_events(redactor, log, position, result)
        log.events.replace(events)
        secrets = redactor.rewrite(log.header)[1] + (
            redactor.rewrite(export.head)[1] if position == 0 else []
        )
        formats.check_header(log.header)
        result.findings += [Finding(kind, subagent=position) for kind in _kinds(secrets)]
        head = {"type": "", "seq": 0, "data": [export.head, log.header]}
        if events or secrets:
            changed.append(EventLog([*events.values(), head]))
    return changed


def _rewrite_events(redactor: Redactor, log: Log, position: int, result: Scrubbed) -> dict[int, Object]:
    rewritten: dict[int, Object] = {}
    lines = log.events.file_lines
    for group in streams.replies(log.events):
        blocks = streams.blocks(group)
        for block in blocks:
            block.join()
        found = [(event["seq"], redactor.rewrite(event)[1]) for event in group]
        if not any(secrets for _, secrets in found):
            continue
        for block in blocks:
            block.split_if_unchanged()
        opaque = streams.opaque_data(group)
        result.opaque_dropped += bool(opaque)
        for container, key in opaque:
            del container[key]
        for event in group:
            formats.check_event(event, event["seq"])
            rewritten[event["seq"]] = event
        for seq, secrets in found:
            result.findings += [
                Finding(kind, lines[seq] if lines else 1, seq, position) for kind in _kinds(secrets)
            ]
    return rewritten


def _kinds(secrets: Iterable[Secret]) -> list[str]:
    return list(dict.fromkeys(secret.kind for secret in secrets))


def _is_clean(logs: list[EventLog], rules: Rules) -> bool:
    redactor = Redactor(rules)
    for log in logs:
        for group in streams.replies(log):
            _read_group(redactor, group)
    return not redactor.settle()


def note_redactions(export: Export, scrubbed: Scrubbed) -> None:
    """Add what was redacted and dropped to the export's own account of itself."""
    details = export.head.setdefault("dshGit", {"version": DETAILS_VERSION})
    for name, counts in (
        ("redactions", scrubbed.kinds),
        ("leftOut", {"providerData": scrubbed.opaque_dropped}),
    ):
        earlier = details.get(name) if isinstance(details.get(name), dict) else {}
        total = Counter({key: count for key, count in earlier.items() if type(count) is int}) + Counter(
            counts
        )
        details[name] = dict(sorted(total.items()))
