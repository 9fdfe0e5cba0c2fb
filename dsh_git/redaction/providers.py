"""Kingfisher's provider rules, through its offline scanner. Nothing here validates a secret."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

from dsh_git import progress
from dsh_git.redaction import readings, shapes
from dsh_git.redaction.hits import Hit, decode
from dsh_git.redaction.readings import Packed, RankedHit

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Public identifiers, and kinds that our own rules locate more exactly.
_SKIPPED = re.compile(
    r"client-id|access-id|api-id|public-key|-pub-|^private-key|credential-uri|^curl-|^kubernetes"
    r"|^mongodb-connection|^gcp-service-account|^jwt-base64"
)
# Kingfisher hides the parts of a composite finding, and some of those parts are the secret.
_HIDDEN_SECRETS = re.compile(r"secret|passphrase|security-token")
# Many rules want a quote, space or semicolon after a token. This blanks the rest and keeps offsets.
_BLANKED = bytes([*range(0x80, 0x100), *b",()[]{}<>&|*!?#\\"])
_BLANK = bytes.maketrans(_BLANKED, b" " * len(_BLANKED))


def _build() -> "Scanner":
    from kingfisher_sdk import DetectionPolicy, Scanner

    policy = DetectionPolicy(inline_ignores=False, markup_context=False, cli_match_semantics=False)
    return Scanner(base64=False, policy=policy)


@cache
def _thread() -> ThreadPoolExecutor:
    """Return the scanner's thread. The scanner releases the GIL, so it loads and runs on another core."""
    return ThreadPoolExecutor(1)


@cache
def warm_up() -> "Future[Scanner]":
    """Start loading the rules. It takes half a second, and several the first time."""
    return _thread().submit(_build)


def start_scan(packed: Packed) -> Future[list[RankedHit]]:
    warm_up()
    return _thread().submit(_scan, packed)


def findings_of(scan: Future[list[RankedHit]]) -> list[RankedHit]:
    """Wait for a scan and return its findings, reporting progress meanwhile."""
    while True:
        try:
            return scan.result(timeout=0.5)
        except TimeoutError:
            progress.report("scanning" if warm_up().done() else "preparing-scanner")


def _scan(packed: Packed) -> list[RankedHit]:
    texts = packed.texts()
    batch = readings.scannable(texts)
    # Some rules look around a match. Scanning each suspect again, alone, makes the verdict on a text
    # independent of its neighbours.
    suspects = sorted({batch.locate(hit.start)[0] for hit in _find(batch.joined)})
    hits = ((0, index, hit) for index in suspects for hit in _find(batch.texts[index]))
    return [*readings.findings(packed.keys, texts, hits)]


def _find(text: bytes) -> Iterator[Hit]:
    """Yield what Kingfisher finds in a text, both as it is and with its punctuation blanked."""
    # Kingfisher would take text with many NULs, or with a BOM, for UTF-16 and shift the offsets.
    plain = text.replace(b"\0", b"\n") + b"\n"
    blanked = plain.translate(_BLANK).replace(b". ", b"  ").replace(b".\n", b" \n")
    for view in dict.fromkeys((plain, blanked)):
        for finding in warm_up().result().scan(view):
            rule = finding.rule_id.removeprefix("betterleaks.").removeprefix("veles.secrets/")
            if _SKIPPED.search(rule) or not (finding.visible or _HIDDEN_SECRETS.search(rule)):
                continue
            start = finding.location["start_offset"]
            end = finding.location["end_offset"]
            secret = finding.secret.encode()
            secret_start = view.find(secret, start, end)
            if secret_start >= 0:
                start = secret_start
                end = secret_start + len(secret)
            value = decode(text[start:end])
            is_guess = not finding.visible and (shapes.is_hex(value) or not shapes.looks_random(value))
            if not is_guess and "***" not in value:
                kind = "-".join(re.findall("[a-z]{1,24}", rule)[:8])  # As much as a placeholder admits.
                yield Hit(start, min(end, len(text)), kind)
