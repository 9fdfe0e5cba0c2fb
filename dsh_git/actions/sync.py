"""Moving session refs to and from the one chosen remote."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from dsh_git.actions import batch, catalog, check, edits, keys, redact, save
from dsh_git.actions.catalog import Shared
from dsh_git.actions.clean_cache import CleanCache
from dsh_git.actions.examine import Source, examine
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import naming
from dsh_git.git import history, writing
from dsh_git.git.history import Version
from dsh_git.git.repository import FILE_MODES, Entry
from dsh_git.refs import remote as remotes
from dsh_git.refs import sessions
from dsh_git.refs.remote import Remote
from dsh_git.refs.sessions import Save, SessionRef


@dataclass(frozen=True)
class Fetched:
    remote: str
    updated: list[str]
    retracted: list[str]
    total: int


@dataclass(frozen=True)
class Pushed:
    id: str
    remote: str
    saves: int
    notices: list[str] = field(default_factory=list)


def _remote_tips(remote: Remote) -> dict[str, str]:
    refs = remote.refs().items()
    return {
        ref.removeprefix(sessions.LOCAL): commit for ref, commit in refs if ref.startswith(sessions.LOCAL)
    }


def _drop_stale(project: Project) -> list[str]:
    stale = [ref for ref in sessions.read_all(project.repo).values() if ref.is_stale and ref.local]
    for ref in stale:
        writing.move_ref(project.repo, ref.name, None, ref.local.commit if ref.local else None)
    return [ref.key for ref in stale]


def fetch(project: Project, *, dry_run: bool) -> Fetched:
    remote = remotes.require(project.repo)
    before = sessions.read_all(project.repo)
    if dry_run:
        tips = _remote_tips(remote)
        known = {key: ref.remote.commit for key, ref in before.items() if ref.remote}
        return Fetched(
            remote.name, [key for key, commit in tips.items() if known.get(key) != commit], [], len(tips)
        )
    remote.fetch()
    retracted = set(_drop_stale(project))
    after = {key: ref.remote for key, ref in sessions.read_all(project.repo).items() if ref.remote}
    moved = [key for key, tip in after.items() if key not in before or before[key].remote != tip]
    retracted |= {key for key in moved if not after[key].export}
    present = sum(tip.export is not None for tip in after.values())
    return Fetched(remote.name, [key for key in moved if after[key].export], sorted(retracted), present)


def catch_up(project: Project, remote: Remote, keys_held: Sequence[str]) -> list[str]:
    """Learn where the remote has these sessions. Returns those that have been retracted there."""
    tips, refs = _remote_tips(remote), sessions.read_all(project.repo)
    known = {key: ref.remote.commit for key, ref in refs.items() if ref.remote}
    remote.fetch([key for key in keys_held if key in tips and tips[key] != known.get(key)])
    for key in keys_held:
        if key in known and key not in tips:
            remote.remember(key, None)
    return _drop_stale(project)


def push(
    project: Project, queries: Sequence[str], *, dry_run: bool, push_deleted: Callable[[str], bool]
) -> list[batch.Outcome[Pushed]]:
    """`push_deleted` is asked about each session whose export file is gone."""
    repo, remote = project.repo, remotes.require(project.repo)
    wanted = [sessions.key_for(catalog.find(project, query).id) for query in queries]
    held = [
        key for key, ref in sessions.read_all(repo).items() if ref.local and (key in wanted or not queries)
    ]
    retracted = [] if dry_run else catch_up(project, remote, held)
    waiting = [ref for key, ref in sessions.read_all(repo).items() if key in held and ref.is_waiting(repo)]
    in_files = {sessions.key_for(shared.id): shared for shared in catalog.in_files(project) if shared.id}
    outgoing: dict[str, str] = {}

    def prepare(ref: SessionRef) -> Pushed:
        notices = _make_fit_to_leave(project, ref, in_files.get(ref.key), push_deleted, dry_run=dry_run)
        tip = sessions.targets(repo, ref.name)[ref.name]
        outgoing[ref.name] = tip
        return Pushed(ref.key, remote.name, len(_unpushed(project, tip, ref.remote)), notices)

    outcomes = batch.each(waiting, prepare, lambda ref: ref.key)
    refused = remote.push(outgoing) if outgoing and not dry_run else {}
    for index, outcome in enumerate(outcomes):
        if why := refused.get(name := sessions.LOCAL + outcome.name):
            error = InvalidDataError(
                f"{remote.name} refused {outcome.name}: {why}", hint="run `git dsh push` again"
            )
            outcomes[index] = batch.Outcome(outcome.name, error=error)
        elif outcome.result and not dry_run:
            remote.remember(outcome.name, outgoing[name])
    for key in retracted:
        error = InvalidDataError(
            f"{key} was retracted on {remote.name}; your copy of its ref is dropped, not pushed"
        )
        outcomes.append(batch.Outcome(key, error=error))
    return outcomes


def edited_since_pushed(project: Project) -> list[str]:
    """The sessions whose file was edited or redacted after that very save had been pushed."""
    repo, refs, found = project.repo, sessions.read_all(project.repo), []
    for file in catalog.in_files(project):
        ref = refs.get(sessions.key_for(file.id))
        if (
            ref
            and ref.local
            and ref.remote
            and (pushed := ref.remote.export)
            and file.blob_id(repo) != pushed.blob
        ):
            theirs = catalog.from_blob(repo, pushed)
            with suppress(DshGitError):
                if catalog.saved_at(theirs) == catalog.saved_at(file) and edits.digest(
                    theirs.read()
                ) != edits.digest(file.read()):
                    found.append(ref.key)
    return found


def _unpushed(project: Project, tip: str, pushed: Save | None) -> list[str]:
    return history.commits(project.repo, [tip, *([f"^{pushed.commit}"] if pushed else [])])


def _make_fit_to_leave(
    project: Project,
    ref: SessionRef,
    file: Shared | None,
    push_deleted: Callable[[str], bool],
    *,
    dry_run: bool,
) -> list[str]:
    """What the author has since removed must not leave through an earlier save."""
    repo, tip = project.repo, ref.local
    assert tip is not None
    if ref.remote and not repo.is_ancestor(ref.remote.commit, tip.commit):
        raise InvalidDataError(
            f"{ref.key} was also saved from another clone", hint="run `git dsh save` for it again"
        )
    if tip.export and not file and project.policy.store == "files":
        if (damaged := catalog.folder(project) / tip.export.path).exists():
            raise InvalidDataError(
                f"{naming.cautious(damaged.name)} is not a valid export", hint="run `git dsh check`"
            )
        if not dry_run and not push_deleted(ref.key):
            raise InvalidDataError(
                f"{ref.key} was not pushed: its export file is no longer in {naming.FOLDER}",
                hint=f"push it anyway with --yes, or drop it with `git update-ref -d {ref.name}`",
            )
    file = file or edits.elsewhere(project, tip)
    if not (why := _why_replace(project, ref, tip, file)):
        return []
    if not dry_run:
        writer = writing.writer(repo)
        tree = present_version(project, writer, tip, file)
        ref.commit(repo, writer, tree, save.message(project, ref.key), squash=True)
    return [f"{'would replace' if dry_run else 'replaced'} the unpushed saves by the present version: {why}"]


def _why_replace(project: Project, ref: SessionRef, tip: Save, file: Shared | None) -> str:
    repo, commits, report = project.repo, _unpushed(project, tip.commit, ref.remote), check.Report()
    if file and tip.export and (file.name, file.blob_id(repo)) != (tip.export.path, tip.export.blob):
        return "its export has changed since"
    check.check_saves(report, repo, commits, project.rules, CleanCache(project))
    if report.problems:
        return (
            "they are not sealed as the policy asks"
            if all(one.rule == "sealing" for one in report.problems)
            else "they no longer scan clean"
        )
    # A server that refused them for their subject or author must get them as they would be made now.
    expected = (f"<{writing.identity(repo).email}>".encode(), save.message(project, ref.key).encode())
    is_current = all(
        expected[0] in text and text.endswith(expected[1]) for text in repo.read_objects(commits).values()
    )
    return (
        "" if is_current or not tip.export else "your Git identity or the policy's subject has changed since"
    )


def present_version(
    project: Project, writer: writing.Writer, tip: Save | None, file: Shared | None
) -> dict[str, str]:
    """The files for one save that scans clean under today's rules."""
    repo = project.repo
    if file is None and tip and (entry := tip.export):
        file = catalog.from_blob(repo, entry)
    if file is None:
        raise DshGitError("there is no copy of this session to redact", hint="run `git dsh save` first")
    # Sealed or not, it is judged by its contents.
    rules = replace(project.rules, policy=replace(project.policy, seal=False))
    found = examine(Source(file.name, partial(catalog.open_unsealed, file), 0), rules, to_fix=True)
    was_changed = redact.fixed(found) is not None
    assert found.export is not None
    export, name = found.export, file.name
    is_sealed = bool(file.summary and file.summary.sealed)
    if is_sealed and not project.policy.seal:
        raise InvalidDataError(
            f"{file.label} is sealed, and the policy has no `seal: true`", hint="run `git dsh save`"
        )
    if found.name_leaks or project.policy.seal:
        name = keys.file_name(project, export)
    needs_writing = was_changed or is_sealed != project.policy.seal
    chunks = keys.as_stored(project, export) if needs_writing else file.chunks()
    tree = {name: writer.blob(b"".join(chunks))}
    if tip and tip.journal:
        versions = [Version(tip.commit, Entry(sessions.JOURNAL, FILE_MODES[0], tip.journal))]
        # A value that the export now hides may also stand, unnamed, in a patch.
        rules = replace(project.rules, known=project.rules.known | {*found.scrubbed.values})
        if not any(
            examine(source, rules).problems for source in check.blob_sources(repo, versions, in_ref=True)
        ):
            tree[sessions.JOURNAL] = tip.journal
    return tree
