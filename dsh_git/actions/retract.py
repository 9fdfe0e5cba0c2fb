"""Withdrawing a session: its ref is replaced, here and on the remote, by a commit with no past."""

import os
from dataclasses import dataclass

from dsh_git.actions import batch, catalog, drafting, keys, save, sync
from dsh_git.actions import sessions as host_sessions
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.git import history, writing
from dsh_git.refs import remote as remotes
from dsh_git.refs import sessions


@dataclass(frozen=True)
class Retraction:
    """`remote_refs` is what the remote held when this was planned, and is the lease for the push."""

    id: str
    keep: bool
    remote: str | None
    remote_refs: dict[str, str]
    file: str | None
    commits: list[str]


def plan(project: Project, query: str, *, keep: bool) -> Retraction:
    repo = project.repo
    remote = remotes.require(repo) if repo.config("dsh.remote") or remotes.find(repo) else None
    theirs = remote.refs() if remote else {}
    known = {*sessions.read_all(repo), *(ref.rpartition("/")[2] for ref in theirs)}
    try:
        key = query if query in known else sessions.key_for(catalog.find(project, query).id)
    except batch.NoMatchError:
        key = batch.pick(query, sorted(known), lambda key: (key,), what="shared session", listing="list")
    file = _file_of(project, key)
    # A mirror push leaves copies of tracking refs there as well.
    remote_refs = {ref: commit for ref, commit in theirs.items() if ref.endswith(f"/sessions/{key}")}
    shown = f"{naming.FOLDER}/{file.label}" if file else None
    return Retraction(
        key, keep, remote.name if remote else None, remote_refs, shown, _branch_commits(project, key)
    )


def _file_of(project: Project, key: str) -> catalog.Shared | None:
    return next(
        (shared for shared in catalog.in_files(project) if shared.id and sessions.key_for(shared.id) == key),
        None,
    )


def _branch_commits(project: Project, key: str) -> list[str]:
    repo = project.repo
    commits = history.commits(repo, ["--branches", "--tags", "--remotes"])
    versions = history.versions(repo, commits, *naming.PATHSPECS)
    holders = {entry: catalog.from_blob(repo, entry).id for entry in {version.entry for version in versions}}
    return list(dict.fromkeys(one.commit for one in versions if sessions.key_for(holders[one.entry]) == key))


def _fresh_copy(project: Project, key: str, writer: writing.Writer) -> dict[str, str]:
    ref = sessions.read_all(project.repo).get(key)
    tip, file = ref.newest(project.repo) if ref else None, _file_of(project, key)
    if file or (tip and tip.export) or not (family := host_sessions.find_anywhere(project, key)):
        return sync.present_version(project, writer, tip, file)
    export = drafting.draft(project, family, attachments=False).export
    return {keys.file_name(project, export): writer.blob(b"".join(keys.as_stored(project, export)))}


def retract(project: Project, planned: Retraction) -> None:
    repo, name = project.repo, sessions.LOCAL + planned.id
    remote = remotes.require(repo) if planned.remote else None
    if remote and name in planned.remote_refs:
        remote.fetch([planned.id])
    writer = writing.writer(repo)
    tree = _fresh_copy(project, planned.id, writer) if planned.keep else {}
    tree[sessions.RETRACTION] = writer.blob(
        b"dsh-git retraction, version 1, %b\n" % os.urandom(8).hex().encode()
    )
    commit = writer.commit(None, None, tree, save.message(project, planned.id))
    # If the remote never had the session, it need not learn of it now.
    if remote and planned.remote_refs:
        updates = dict.fromkeys(planned.remote_refs, "") | {name: commit}
        if refused := remote.push(updates, leases={name: "", **planned.remote_refs}):
            raise DshGitError(
                f"{remote.name} refused the retraction: {next(iter(refused.values()))}",
                changed="" if name in refused else f"{name} is retracted there, but a mirrored copy remains.",
                hint="run it again; if someone pushed meanwhile, that is retracted too",
            )
    for ref, old in sessions.targets(repo, sessions.NAMESPACE).items():
        if ref.endswith(f"/sessions/{planned.id}"):
            writing.move_ref(repo, ref, None, old)
    writing.move_ref(repo, name, commit, None)
    if remote and planned.remote_refs:
        remote.remember(planned.id, commit)
