"""Applying redaction to a whole export: head, headers, events, streams and subagents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import exchanges
from dsh_git.exports.document import DETAILS_VERSION, Export
from dsh_git.exports.log_scan import CleanStretches, Scan
from dsh_git.host import formats, streams
from dsh_git.jsontext import Object
from dsh_git.redaction import Redactor, Rules, Secret

_ROUNDS = 6
_NOTHING_KNOWN = CleanStretches()


@dataclass(frozen=True)
class Finding:
    """Where a secret stood. `subagent` counts from 1, and `event` is None in a head or header."""

    kind: str
    line: int = 1
    event: int | None = None
    subagent: int = 0


@dataclass
class Scrubbed:
    """What a scrub found and did.

    `values` are secret wherever they stand, and the `ordinary` ones only where they stand as a secret.
    """

    findings: list[Finding] = field(default_factory=list)
    kinds: Counter[str] = field(default_factory=Counter)
    values: list[str] = field(default_factory=list, repr=False)
    ordinary: set[str] = field(default_factory=set, repr=False)
    allowed_values_used: int = 0
    opaque_dropped: int = 0
    clean_stretches: CleanStretches = _NOTHING_KNOWN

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
    known_clean: CleanStretches = _NOTHING_KNOWN,
) -> Scrubbed:
    """Replace every secret, in place. Those in `originals` and `withheld` events go wherever it repeats them.

    A replacement can uncover another secret, by shortening a line or ending a name. With `settle`,
    rounds follow until the result scans clean; a check needs only the first.
    """
    result = Scrubbed()
    for round_number in range(_ROUNDS):
        redactor = Redactor(rules)
        logs = [*export.logs, *originals, Log({}, EventLog(withheld))]
        redactor.read([export.head, *(log.header for log in logs)])
        for placed in _placed_secrets(logs, withheld):
            redactor.read_secret(*placed)
        scan = Scan(redactor, rules, [log.events for log in logs], known_clean)
        scan.read()
        changed = _rewrite(scan, export, result) if redactor.settle() else []
        if round_number == 0:
            result.clean_stretches = scan.clean_stretches()
        result.kinds.update(secret.kind for secret in redactor.numbers)
        result.values += redactor.values_present()
        result.ordinary |= redactor.ordinary_words()
        result.allowed_values_used = max(result.allowed_values_used, len(redactor.allowed_values_used))
        if not changed or not settle or _is_clean(changed, rules):
            return result
    raise InvalidDataError("redaction-unsettled")


def _placed_secrets(logs: list[Log], withheld: Sequence[Object]) -> Iterator[exchanges.Placed]:
    for log in logs:
        yield from exchanges.secrets_in(log.events)
    for event in withheld:
        yield from exchanges.secrets_in_private_file(event)


def _rewrite(scan: Scan, export: Export, result: Scrubbed) -> list[EventLog]:
    """Replace what a scan has found. Returns what changed, as logs to scan again."""
    redactor = scan.redactor
    changed = []
    for position, log in enumerate(export.logs):
        events = _rewrite_events(redactor, scan.to_rewrite(position), log.events.file_lines, position, result)
        log.events.replace(events)
        secrets = [*redactor.rewrite(log.header)[1]]
        if position == 0:
            secrets += redactor.rewrite(export.head)[1]
        formats.check_header(log.header)
        result.findings += [Finding(kind, subagent=position) for kind in _kinds(secrets)]
        head = {"type": "", "seq": 0, "data": [export.head, log.header]}
        if events or secrets:
            changed.append(EventLog([*events.values(), head]))
    return changed


def _rewrite_events(
    redactor: Redactor, events: Iterable[Object], lines: Sequence[int], position: int, result: Scrubbed
) -> dict[int, Object]:
    """Replace the secrets in each reply. Returns by seq the events of the replies that had any."""
    rewritten: dict[int, Object] = {}
    for group in streams.replies(events):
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
            for kind in _kinds(secrets):
                line = lines[seq] if lines else 1
                result.findings.append(Finding(kind, line=line, event=seq, subagent=position))
    return rewritten


def _kinds(secrets: Iterable[Secret]) -> list[str]:
    return list(dict.fromkeys(secret.kind for secret in secrets))


def _is_clean(logs: list[EventLog], rules: Rules) -> bool:
    redactor = Redactor(rules)
    Scan(redactor, rules, logs, _NOTHING_KNOWN).read()
    return not redactor.settle()


def note_redactions(export: Export, scrubbed: Scrubbed) -> None:
    """Add what was redacted and dropped to the export's own account of itself."""
    details = export.head.setdefault("dshGit", {"version": DETAILS_VERSION})
    _add_counts(details, "redactions", scrubbed.kinds)
    _add_counts(details, "leftOut", Counter({"providerData": scrubbed.opaque_dropped}))


def _add_counts(details: Object, name: str, counts: Counter[str]) -> None:
    """Add to one table of counts, which another writer may have given any shape."""
    written = details[name] if isinstance(details.get(name), dict) else {}
    earlier = Counter({key: count for key, count in written.items() if type(count) is int})
    details[name] = dict(sorted((earlier + counts).items()))
