"""Withholding private text: first where it came into the session, and then wherever it went from there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.host import calls
from dsh_git.jsontext import Object, dig
from dsh_git.privacy import contents, messages, public_lines
from dsh_git.privacy.calls import CallEditor, Findings
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage, Passages, PrivateWhen
from dsh_git.privacy.private_paths import PrivatePaths


@dataclass
class Withheld:
    """What a save withholds.

    `files` and `sources` name what was withheld. `not_compared` names files that could not be compared.
    `evidence` is what stood in the log, since a secret in it may stand elsewhere too. `candidates` are the
    lines that go wherever they stand, unless they turn out to be public.
    """

    files: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    not_compared: list[str] = field(default_factory=list)
    evidence: list[Object] = field(default_factory=list, repr=False)
    candidates: list[Passage] = field(default_factory=list, repr=False)
    named: set[str] = field(default_factory=set)


def withhold(logs: Sequence[Log], paths: PrivatePaths, directory: str) -> Withheld:
    """Put notes where private text came in. It goes by paths, so the logs must be unredacted."""
    public_files = paths.checkout.tracked - paths.checkout.private_tracked
    given = messages.withhold(logs, directory, public_files)
    loaded_at = host.imported_logs.cleaned_until(logs[0])
    own = OwnFiles(started=logs[0].header["createdAt"] / 1000)
    found = Findings()
    for log in logs:
        CallEditor(log, paths, own, since=loaded_at, found=found).edit()
    comparison = contents.compare(paths, own, found.named, found.searched, found.printed)
    return Withheld(
        files=found.names,
        sources=given.names,
        not_compared=comparison.left_out,
        evidence=[*found.events, {"type": "", "seq": 0, "data": given.texts}],
        candidates=[*found.passages, *comparison.passages, *given.passages],
        named=found.names | {file.name for file in found.named.values()},
    )


def follow(logs: Sequence[Log], withheld: Withheld, paths: PrivatePaths, patches: Iterable[str]) -> Passages:
    """Put notes wherever else the private lines stand, and return those lines, for the journal's patches."""
    candidates = Passages(withheld.candidates)
    if not candidates:
        return candidates
    present = _present(candidates, logs)
    for patch in patches:
        present |= candidates.found_in(patch)
    public = public_lines.among({passage.text for passage in present}, paths.checkout, is_committed=True)
    # A file that no call named may be a generated copy of work that is not committed yet.
    unnamed = {one.text for one in present if one.origin not in withheld.named and one.text not in public}
    public |= public_lines.among(unnamed, paths.checkout, is_committed=False)
    not_public = [passage for passage in present if passage.text not in public]
    not_public.sort(key=lambda passage: (passage.origin, passage.text))
    private = Passages(not_public)
    if private:
        for log in logs:
            _replace_in_log(log, private)
    withheld.files |= {passage.origin for passage in not_public if passage.origin not in withheld.sources}
    withheld.evidence.append({"type": "", "seq": 0, "data": [passage.text for passage in not_public]})
    return private


def _replace_in_log(log: Log, private: Passages) -> None:
    _replace_in_titles(log, private)
    host.texts.rewrite(log.events, lambda text, _: host.texts.change_plain_parts(text, private.replace))


def _present(candidates: Passages, logs: Sequence[Log]) -> set[Passage]:
    """Find the passages that stand in the logs, without those that the session knew by itself."""
    found_by_text: dict[str, set[Passage]] = {}
    present: set[Passage] = set()
    known_anyway: set[Passage] = set()
    events = (event for log in logs for event in log.events)
    for event in sorted(events, key=lambda event: event["time"]):
        found: set[Passage] = set()
        for text in host.texts.by_path(event).values():
            if text not in found_by_text:
                found_by_text[text] = set().union(*map(candidates.found_in, host.texts.plain_parts(text)))
            found |= found_by_text[text]
        known_anyway |= {one for one in found if _shows_it_known(event, one, is_first=one not in present)}
        present |= found
    return present - known_anyway


def _shows_it_known(event: Object, passage: Passage, *, is_first: bool) -> bool:
    """Tell whether an event that holds a passage cannot have had it from its private source."""
    is_result = event["type"] in calls.RESULTS
    is_typed = event["type"] == "user/message" and host.conversation.is_typed(event)
    is_earlier: bool = event["time"] < passage.time
    match passage.private_when:
        case PrivateWhen.ALWAYS:
            return False
        case PrivateWhen.IF_NEW:
            return is_earlier
        case PrivateWhen.IF_PRINTED_FIRST:
            return is_first and not is_result
        case PrivateWhen.IF_ONLY_TOLD:
            return is_earlier or is_typed or (is_first and is_result)


def _replace_in_titles(log: Log, private: Passages) -> None:
    """End each title with a note where a private line begins in it.

    The host cuts a title from a prompt, and so maybe from the middle of a private line.
    """
    messages = log.events.select("user/message")
    prompts = [" ".join(text.split()) for event in messages for text in calls.texts_of(event)]
    for event in log.events.select("session/title"):
        title = str(dig(event, "data", "title")).rstrip(".… ")
        whole = next((prompt for prompt in prompts if title and prompt.startswith(title)), "")
        if (shown := private.replace_in_start(whole, len(title))) is not None:
            event["data"]["title"] = shown
            log.events.replace({event["seq"]: event})
