"""Finding a session's journal, private or shared, and reading what it says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import limits
from dsh_git.actions import batch, catalog, sessions, trash
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports.envelope import Envelope
from dsh_git.host import companion
from dsh_git.jsontext import Object
from dsh_git.refs import sessions as refs
from dsh_git.refs import shared_journal
from dsh_git.refs.shared_journal import Shared
from dsh_git.tracking.journal import History, Journal


class UntrackedError(DshGitError):
    pass


@dataclass
class Found:
    """`project` is at the worktree that the journal speaks of. `shared` is None for a private journal."""

    project: Project
    history: History
    shared: list[Shared] | None = None
    gaps: list[Object] = field(default_factory=list)

    @property
    def session(self) -> str:
        return self.history.session


def tracked_sessions(project: Project) -> Iterator[str]:
    for journal in Journal.all(project.repo.private_dir):
        with suppress(DshGitError):
            yield journal.baseline()["session"]


def resolve(project: Project, query: str) -> str:
    """The name of a session that is tracked, shared, in the host's store or in the trash."""
    if Journal.of(project.repo.private_dir, query).exists():
        return query
    names: dict[str, list[str]] = {session: [] for session in tracked_sessions(project)}
    found = sessions.families(project)
    about = sessions.glances(project, [family[0] for family in found])
    for family in found:
        if any(member.id == query for member in family):
            return family[0].id
        names[family[0].id] = [about[family[0].id]["title"]]
    for removal in trash.removals(project):
        names.setdefault(removal.session, []).append(removal.title)
    listed = catalog.everything(project)
    for shared, (name, title) in zip(listed, catalog.display(project, listed), strict=True):
        if shared.id:
            names.setdefault(shared.id, []).extend((title, name, f".dsh-sessions/{name}"))
    # A loaded copy has its export's title. Its changes are the export's until it makes its own.
    for family in found:
        origin = family[0].origin()
        is_idle_copy = (
            origin
            and origin["session"] in names
            and not Journal.of(project.repo.private_dir, family[0].id).exists()
        )
        if is_idle_copy:
            names[family[0].id] = []
    return batch.pick(
        query, list(names), lambda session: (session, *names[session]), what="session", listing="sessions"
    )


def title_of(project: Project, session: str) -> str:
    titles = {row.id: row.title for row in catalog.listing(project)}
    titles |= {row.id: row.title for row in sessions.rows(project)}
    return titles.get(session, "")


def private(project: Project, session: str) -> Found | None:
    if not (journal := Journal.of(project.repo.private_dir, session)).exists():
        return None
    history = journal.read()
    if (repo := project.repo.worktree_named(history.baseline["worktree"])) is None:
        raise DshGitError(
            f"{session} ran in the worktree `{history.baseline['worktree']}`, which no longer exists"
        )
    return Found(
        project if repo == project.repo else Project(repo),
        history,
        gaps=history.gaps + gaps_of(project, session),
    )


def gaps_of(project: Project, session: str) -> list[Object]:
    return [gap for gap in companion.gaps(project.home) if gap["session"] == session]


def shared(project: Project, session: str) -> Found | None:
    repo = project.repo
    tip = refs.read(repo, session).newest(repo)
    if not tip or not tip.journal:
        return None
    try:
        if repo.blob_sizes([tip.journal]).get(tip.journal, 0) > 2 * limits.SHARED_JOURNAL_BYTES:
            raise InvalidDataError("the shared journal is too large")
        journal = shared_journal.parse(repo.read_objects([tip.journal]).get(tip.journal, b""))
        if "ciphertext" in journal:
            from dsh_git.exports import sealing

            journal = shared_journal.parse(
                sealing.unseal(Envelope.of(journal)).read(limits.SHARED_JOURNAL_BYTES + 1)
            )
        entries = shared_journal.entries(journal)
    except InvalidDataError as error:
        raise InvalidDataError(
            f"{refs.LOCAL}{refs.key_for(session)}: {error.message}", hint=error.hint
        ) from None
    history = History(session, {}, [one.entry for one in entries])
    history.last_turn = max((entry.turn for entry in history.entries), default=0)
    return Found(project, history, entries)


def find(project: Project, query: str) -> Found:
    session = resolve(project, query)
    if found := private(project, session) or shared(project, session):
        return found
    stored = project.store.find(session)
    if stored and (origin := stored.origin()) and (found := shared(project, origin["session"])):
        return found
    if gaps := gaps_of(project, session):
        raise UntrackedError(f"{session} is untracked: it has no baseline, because {gaps[-1]['reason']}")
    raise UntrackedError(
        f"{session} is untracked: it has no baseline, so nothing is attributed to it",
        hint=_advice(project, is_own=stored is not None),
    )


def _advice(project: Project, *, is_own: bool) -> str:
    if not is_own:
        return "`git dsh fetch` brings a teammate's journal, which needs your key if it is sealed"
    return (
        "it wrote nothing, or ran without the plugin"
        if project.is_installed()
        else "`git dsh install` tracks later sessions"
    )
