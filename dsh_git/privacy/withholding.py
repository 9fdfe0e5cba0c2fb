"""Withholding private text: first where it came into the session, and then wherever it went from there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.host import calls
from dsh_git.jsontext import Object
from dsh_git.privacy import contents, messages
from dsh_git.privacy.calls import CallEditor, Findings
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage, Passages
from dsh_git.privacy.private_paths import PrivatePaths


@dataclass
class Withheld:
    """`files` and `sources` name what was withheld. `too_large` names files that could not be compared.

    `evidence` is what stood in the log, since a secret in it may stand elsewhere too. `candidates` are the
    lines that go wherever they stand, unless they turn out to be public.
    """

    files: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    too_large: list[str] = field(default_factory=list)
    evidence: list[Object] = field(default_factory=list, repr=False)
    candidates: list[Passage] = field(default_factory=list, repr=False)
    named: set[str] = field(default_factory=set)


def withhold(logs: Sequence[Log], paths: PrivatePaths, directory: str) -> Withheld:
    """Put notes where private text came in. It goes by paths, so the logs must be unredacted."""
    given = messages.withhold(logs, directory, paths.checkout.tracked - paths.checkout.private_tracked)
    loaded_at = max((load["time"] for load in host.importing.loads(logs[0])), default=0)
    own = OwnFiles(logs[0].header["createdAt"] / 1000)
    found = Findings()
    for log in logs:
        CallEditor(log, paths, own, loaded_at, found).edit()
    comparison = contents.compare(paths, own, found.named, found.searched, found.line_ends)
    return Withheld(
        files=found.names,
        sources=given.names,
        too_large=comparison.left_out,
        evidence=[*found.events, {"type": "", "seq": 0, "data": given.texts}],
        candidates=[*found.passages, *comparison.passages, *given.passages],
        named=found.names | set(found.named.values()),
    )


def follow(logs: Sequence[Log], withheld: Withheld, paths: PrivatePaths, patches: Iterable[str]) -> Passages:
    """Put notes wherever else the private lines stand. Returns those lines, for the journal's patches."""
    candidates = Passages(withheld.candidates)
    if not candidates:
        return candidates
    present = _present(candidates, logs)
    for patch in patches:
        present |= candidates.found_in(patch)
    public = contents.public_among({passage.text for passage in present}, paths.checkout, is_committed=True)
    # A file that no call named may be a generated copy of work that is not committed yet.
    unnamed = {one.text for one in present if one.origin not in withheld.named and one.text not in public}
    public |= contents.public_among(unnamed, paths.checkout, is_committed=False)
    kept = sorted(
        (passage for passage in present if passage.text not in public), key=lambda one: (one.origin, one.text)
    )
    private = Passages(kept)
    for log in logs if private else ():
        host.texts.rewrite(log.events, lambda text, _: host.texts.change_plain_parts(text, private.replace))
    withheld.files |= {passage.origin for passage in kept if passage.origin not in withheld.sources}
    withheld.evidence.append({"type": "", "seq": 0, "data": [passage.text for passage in kept]})
    return private


def _present(candidates: Passages, logs: Sequence[Log]) -> set[Passage]:
    """Find the passages that stand in the logs. What a memory repeats from this session is not private."""
    found_by_text: dict[str, set[Passage]] = {}
    present: set[Passage] = set()
    known_anyway: set[Passage] = set()
    for event in (event for log in logs for event in log.events):
        for text in host.texts.by_path(event).values():
            if text not in found_by_text:
                found_by_text[text] = set().union(*map(candidates.found_in, host.texts.plain_parts(text)))
            present |= found_by_text[text]
            for passage in found_by_text[text]:
                if passage.time is not None and (event["time"] < passage.time or _is_firsthand(event)):
                    known_anyway.add(passage)
    return present - known_anyway


def _is_firsthand(event: Object) -> bool:
    return event["type"] in calls.RESULTS or (
        event["type"] == "user/message" and host.conversation.is_typed(event)
    )
