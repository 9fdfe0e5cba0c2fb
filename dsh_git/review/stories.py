"""The story of a change: the sessions behind a range of commits, and their turns that made it."""

from dataclasses import dataclass, field, replace
from itertools import dropwhile, groupby
from typing import Literal

from dsh_git import links, redaction
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.git import history
from dsh_git.journal import FilePatch
from dsh_git.review import session_view
from dsh_git.review.ranges import CommitRange
from dsh_git.review.transcripts import Overview
from dsh_git.review.writers import Writers
from dsh_git.sessions import Catalog, Session

Absence = Literal["missing", "sealed", "private", "retracted", "unreadable"]


@dataclass(frozen=True)
class StoryTurn:
    turn: int
    prompt: str
    answer: str
    diffs: list[FilePatch]
    is_withdrawn: bool


@dataclass(frozen=True)
class StorySession:
    """A session's part in a story. One that is `absent` has only its id."""

    id: str
    absent: Absence | None = None
    title: str = ""
    author: str = ""
    turn_count: int = 0
    turns: list[StoryTurn] = field(default_factory=list)
    continues: str = ""


@dataclass(frozen=True)
class Story:
    """The story of a range of commits.

    `unexplained` has, by file, the spans of added lines that no session is known to have written.
    """

    range: str
    commits: int
    sessions: list[StorySession]
    unexplained: dict[str, list[tuple[int, int]]]


def story(catalog: Catalog, commits: CommitRange) -> Story:
    catalog.add_exports_of(commits.commits)
    writers = Writers(catalog)
    named = links.named_by(catalog.project, commits.commits)
    turns = _turns_behind(catalog, writers, commits.commits, named)
    sessions = [_session_story(catalog.session_with_key(key), numbers) for key, numbers in turns.items()]
    unexplained = _unexplained(catalog, writers, commits, list(turns))
    return Story(
        range=commits.name, commits=len(commits.commits), sessions=in_order(sessions), unexplained=unexplained
    )


def in_order(sessions: list[StorySession]) -> list[StorySession]:
    """Put each continuation after its original, and leave out the turns that a rewound copy repeats."""
    by_id = {session.id: session for session in sessions}
    ordered: dict[str, StorySession] = {}
    for session in sessions:
        line = [session.id]
        while by_id[line[0]].continues in by_id.keys() - line:
            line.insert(0, by_id[line[0]].continues)
        ordered |= {member: by_id[member] for member in line}
    told: list[StoryTurn] = []
    found = []
    for session in ordered.values():
        turns = list(dropwhile(told.__contains__, session.turns))
        told += [*turns, *(replace(turn, diffs=[]) for turn in turns)]  # A copy may lack the diffs.
        found.append(replace(session, turns=turns or session.turns))
    return found


def _turns_behind(
    catalog: Catalog, writers: Writers, commits: list[str], named: dict[str, list[str]]
) -> dict[str, set[int]]:
    """Return by ref key the turns whose changes these commits hold, the oldest commit's sessions first."""
    repo = catalog.project.repo
    held = links.turns_by_commit(repo, writers.authorship, commits)
    paths = {change.path for change in history.changes(repo, commits)}
    found: dict[str, set[int]] = {}
    for commit in reversed(commits):
        for key in (*named[commit], *held[commit]):
            found.setdefault(key, set()).update(held[commit].get(key, ()))
    for key in {key for keys in named.values() for key in keys}:
        found[key] |= {turn for path in paths for turn, _ in writers.edits_without_patch(key, path)}
    return found


def _absence(session: Session) -> Absence | None:
    """Return why a session's words cannot be shown, if they cannot."""
    if session.is_retracted:
        return "retracted"
    if session.is_private:
        return "private"
    if not (session.export or session.logs):
        return "missing"
    is_sealed = session.export.is_sealed if session.export else session_view.would_be_sealed(session)
    return "sealed" if is_sealed else None


def _session_story(session: Session, changing: set[int]) -> StorySession:
    try:
        if absence := _absence(session):
            return StorySession(session.ref_key, absence)
        # Its own machine may have turns behind these commits that no push has sent yet.
        last_wanted = max(changing, default=0) if session.logs else 0
        overview = session_view.brief_through(session, last_wanted)
    except DshGitError:
        return StorySession(session.ref_key, "unreadable")
    turns = [_turn_of(overview, number) for number in _with_their_discussion(overview, changing)]
    return StorySession(
        id=session.ref_key,
        title=overview.title,
        author=overview.saved_by,
        turn_count=overview.stats["turns"],
        turns=turns,
        continues=overview.continues,
    )


def _with_their_discussion(overview: Overview, changing: set[int]) -> list[int]:
    """Return the changing turns, and the turns that led up to them.

    A turn that changed nothing often gives the reason for the next one. With no known change, all do.
    Turns that came with a load are their own author's to show, or to retract.
    """
    numbers = range((overview.inherited_turns or 0) + 1, overview.stats["turns"] + 1)
    if changing.isdisjoint(numbers):
        return list(numbers)
    kept: set[int] = set()
    for number in reversed(numbers):
        leads_up_to_kept = number + 1 in kept and number not in overview.diffs
        if number in changing or leads_up_to_kept:
            kept.add(number)
    return sorted(kept)


def _turn_of(overview: Overview, number: int) -> StoryTurn:
    messages = [message for message in (overview.transcript or [])[0].messages if message.turn == number]
    prompt = "\n\n".join(message.text for message in messages if message.role == "user")
    answers = [message.text for message in messages if message.role == "assistant"]
    return StoryTurn(
        turn=number,
        prompt=prompt,
        answer=answers[-1] if answers else "",
        diffs=overview.diffs.get(number, []),
        is_withdrawn=number in overview.withdrawn_turns,
    )


def _unexplained(
    catalog: Catalog, writers: Writers, commits: CommitRange, keys: list[str]
) -> dict[str, list[tuple[int, int]]]:
    """Return by file the spans of added lines that none of these sessions wrote."""
    repo = catalog.project.repo
    time = links.commit_time(repo.read_objects([commits.end])[commits.end])
    added = history.added_lines(repo, commits.base, commits.end)
    changes = [change for change in added if file_names.FOLDER not in change.path.split("/")]
    found = {}
    for change, difference in links.differences(repo, changes):
        version = difference.after
        written = writers.of_lines(change.path, version, commits.end, time, keys)
        explained = {number for number, writer in written.items() if writer.session in keys}
        explained |= _only_laid_out_beside(explained, difference, added[change])
        if spans := _spans(version.numbers, added[change] - explained):
            found[change.path] = spans
    names = redaction.mask(list(found), catalog.project.rules_for_names) if found else []
    return dict(zip(names, found.values(), strict=True))


def _only_laid_out_beside(written: set[int], difference: links.Difference, added: set[int]) -> set[int]:
    """Return the changed lines that bring no new text, in a run that holds one of the `written` lines.

    A session that puts a block under a new `if` indents it too.
    """
    version = difference.after
    found: set[int] = set()
    rows = zip(version.numbers, version.lines, strict=True)
    for is_added, group in groupby(rows, lambda row: row[0] in added):
        run = dict(group)
        if is_added and not written.isdisjoint(run):
            found |= {number for number, line in run.items() if difference.gain_of(line.text) <= 0}
    return found


def _spans(lines_with_text: list[int], chosen: set[int]) -> list[tuple[int, int]]:
    """Join the chosen lines that only empty ones part."""
    spans: list[tuple[int, int]] = []
    previous = None
    for number in lines_with_text:
        if number in chosen and spans and spans[-1][1] == previous:
            spans[-1] = (spans[-1][0], number)
        elif number in chosen:
            spans.append((number, number))
        previous = number
    return spans
