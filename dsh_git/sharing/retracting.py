"""Withdrawing a session: its ref is replaced, here and on the remote, by a commit with no past."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_git import git, refs, sessions
from dsh_git.errors import DshGitError, changing
from dsh_git.exports import naming
from dsh_git.git import Repository, history
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session, StoredExport
from dsh_git.sharing import ancestry, copies, plans
from dsh_git.sharing.plans import SaveOptions, SavePlan


@dataclass(frozen=True)
class Continuation:
    id: str
    saved_by: str


@dataclass(frozen=True)
class Retraction:
    """`id` is the ref's key. `remote_refs` is what the remote held, and is the lease for the push.

    `continuations` are the shared sessions that began as a copy of it, and `loaded` this machine's.
    """

    id: str
    keep: bool
    remote: str | None
    remote_refs: dict[str, str]
    file: str | None
    commits: list[str]
    continuations: list[Continuation]
    loaded: list[str]


def plan_retraction(project: Project, name: str, cwd: Path, *, keep: bool) -> Retraction:
    repo = project.repo
    remote = refs.require_remote(repo) if repo.config("dsh.remote") else refs.find_remote(repo)
    theirs = remote.refs() if remote else {}
    catalog = Catalog(project, cwd, remote_keys=[ref.rpartition("/")[2] for ref in theirs])
    session = sessions.resolve(catalog, name, Scope.SHARED)
    key, file = session.ref_key, session.export_file
    continuations = _continuations(
        key, [*catalog.exports, *(_exports_on(remote, theirs) if remote else ())], catalog
    )
    family = {key, *(other.id for other in continuations)}
    return Retraction(
        id=key,
        keep=keep,
        remote=remote.name if remote else None,
        # A mirror push leaves copies of tracking refs there as well.
        remote_refs={ref: commit for ref, commit in theirs.items() if ref.endswith(f"/sessions/{key}")},
        file=f"{naming.FOLDER}/{file.label}" if file else None,
        commits=_branch_commits(repo, key),
        continuations=continuations,
        loaded=[
            own.id
            for own in catalog.own.values()
            if own.origin and refs.key_for(own.origin.session) in family
        ],
    )


def _exports_on(remote: refs.Remote, tips: dict[str, str]) -> list[StoredExport]:
    present = refs.saves(remote.repo, tips.values())
    remote.fetch_refspecs([ref for ref, commit in tips.items() if commit not in present])
    saves = refs.saves(remote.repo, tips.values()).values()
    return [StoredExport.in_blob(remote.repo, save.export) for save in saves if save.export]


def _continuations(key: str, stored: list[StoredExport], catalog: Catalog) -> list[Continuation]:
    children: dict[str, dict[str, Continuation]] = {}
    for export in stored:
        if export.summary:
            child = Continuation(refs.key_for(export.id), export.summary.saved_by)
            originals = (original.id for original in copies.originals(catalog.session(export.id)))
            for parent in filter(None, (ancestry.continued_by(export), *originals)):
                children.setdefault(refs.key_for(parent), {})[child.id] = child
    found = list(children.pop(key, {}).values())
    for child in found:
        found += children.pop(child.id, {}).values()
    return [*{child.id: child for child in found}.values()]


def _branch_commits(repo: Repository, key: str) -> list[str]:
    versions = history.versions(
        repo, history.commits(repo, ["--branches", "--tags", "--remotes"]), *naming.PATHSPECS
    )
    keys = {
        entry: refs.key_for(StoredExport.in_blob(repo, entry).id)
        for entry in {version.entry for version in versions}
    }
    return list(dict.fromkeys(version.commit for version in versions if keys[version.entry] == key))


def _plan_fresh_copy(session: Session) -> SavePlan:
    repo = session.project.repo
    tip = session.ref.newest(repo)
    if stored := session.export_file or (tip and tip.export and StoredExport.in_blob(repo, tip.export)):
        return plans.plan_resave(session, tip, stored)
    if not session.logs:
        raise DshGitError("no-copy-to-redact")
    return replace(plans.plan_save(session, SaveOptions(with_journal=False)), journal_blob=None)


def retract(project: Project, planned: Retraction) -> None:
    repo, name, session = project.repo, refs.LOCAL + planned.id, Catalog(project).session(planned.id)
    # If the remote never had the session, it need not learn of it now.
    remote = refs.require_remote(repo) if planned.remote_refs else None
    if remote and name in planned.remote_refs:
        remote.fetch([planned.id])
    writer = git.writer(repo)
    tree = _plan_fresh_copy(session).tree(writer) if planned.keep else {}
    tree[refs.RETRACTION] = writer.blob(b"dsh-git retraction, version 1, %b\n" % os.urandom(8).hex().encode())
    commit = writer.commit(None, None, tree, plans.commit_message(session, planned.id))
    updates = dict.fromkeys(planned.remote_refs, "") | {name: commit}
    if remote and (refused := remote.push(updates, leases={name: "", **planned.remote_refs})):
        error = DshGitError("retraction-refused", remote=remote.name, complaint=next(iter(refused.values())))
        raise error if name in refused else error.after(Reason("mirrored-copy-remains", ref=name))
    with changing(Reason("retraction-incomplete", session=planned.id)):
        known = refs.targets(repo, refs.NAMESPACE)
        git.move_ref(repo, name, commit, known.pop(name, None))
        for ref in (ref for ref in known if ref.endswith(f"/sessions/{planned.id}")):
            git.move_ref(repo, ref, None, known[ref])
        if remote:
            remote.remember(planned.id, commit)
        project.store.caches.drop_texts()
