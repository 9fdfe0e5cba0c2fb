"""Moving session refs to and from the one chosen remote."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dsh_git import checking, git, journal, outcomes, refs, sessions
from dsh_git.checking import Problem, RefUpdate
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import naming
from dsh_git.git import Repository, history
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.project import Project
from dsh_git.refs import Remote, Save, SessionRef
from dsh_git.sessions import Catalog, Session, StoredExport
from dsh_git.sharing import ancestry, edits, plans, protection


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
    notices: list[Reason]


def _known_tips(repo: Repository) -> dict[str, str]:
    return {key: ref.remote.commit for key, ref in refs.read_all(repo).items() if ref.remote}


def _drop_stale(repo: Repository) -> list[str]:
    """Drop our saves of sessions that have since been retracted, and return their keys."""
    stale = {key: ref.local.commit for key, ref in refs.read_all(repo).items() if ref.is_stale and ref.local}
    for key, commit in stale.items():
        git.move_ref(repo, refs.LOCAL + key, None, commit)
    return list(stale)


def fetch(project: Project, *, dry_run: bool) -> Fetched:
    repo, remote = project.repo, refs.require_remote(project.repo)
    known = _known_tips(repo)
    if dry_run:
        tips = remote.tips()
        return Fetched(
            remote.name, [key for key, commit in tips.items() if known.get(key) != commit], [], len(tips)
        )
    remote.fetch()
    retracted = set(_drop_stale(repo))
    after = {key: ref.remote for key, ref in refs.read_all(repo).items() if ref.remote}
    moved = [key for key, tip in after.items() if known.get(key) != tip.commit]
    retracted |= {key for key in moved if not after[key].export}
    if any(after[key].retraction for key in moved):
        project.store.caches.drop_texts()
    present = sum(tip.export is not None for tip in after.values())
    return Fetched(remote.name, [key for key in moved if after[key].export], sorted(retracted), present)


def _catch_up(remote: Remote, keys: Sequence[str]) -> list[str]:
    """Learn where the remote has these sessions. Returns those that have been retracted there."""
    tips, known = remote.tips(), _known_tips(remote.repo)
    remote.fetch([key for key in keys if key in tips and tips[key] != known.get(key)])
    for key in keys:
        if key in known and key not in tips:
            remote.remember(key, None)
    return _drop_stale(remote.repo)


def _retractions(repo: Repository) -> set[str]:
    tips = (ref.remote for ref in refs.read_all(repo).values())
    return {tip.retraction for tip in tips if tip and tip.retraction}


def _ancestor_keys(catalog: Catalog, keys: Sequence[str]) -> set[str]:
    stored = (export for session, export in catalog.newest_exports.items() if refs.key_for(session) in keys)
    lines = (ancestry.ancestors(catalog, ancestry.continued_by(export)) for export in stored)
    return {refs.key_for(session) for line in lines for session in line} - set(keys)


def push(
    catalog: Catalog, chosen: Sequence[Session], *, dry_run: bool, push_deleted: Callable[[str], bool]
) -> list[Outcome[Pushed]]:
    """With none chosen, push all. `push_deleted` is asked about each session whose export file is gone."""
    repo, remote = catalog.project.repo, refs.require_remote(catalog.project.repo)
    wanted = {session.ref_key for session in chosen}
    held = [key for key, ref in catalog.session_refs.items() if ref.local and (key in wanted or not wanted)]
    known_retractions = _retractions(repo)
    retracted = [] if dry_run else _catch_up(remote, [*held, *_ancestor_keys(catalog, held)])
    catalog.forget_exports()
    if _retractions(repo) != known_retractions:
        catalog.project.store.caches.drop_texts()
    for key in () if dry_run else held:
        with suppress(DshGitError):  # The journal that was saved is still good to send.
            _refresh_journal(catalog.session(key))
    waiting = [ref for key, ref in refs.read_all(repo).items() if key in held and ref.is_waiting(repo)]
    outgoing: dict[str, str] = {}

    def prepare(ref: SessionRef) -> Pushed:
        session = protection.applied(catalog.session(ref.key))
        notices = _make_fit_to_leave(session, ref, push_deleted, dry_run=dry_run)
        tip = outgoing[ref.name] = refs.targets(repo, ref.name)[ref.name]
        return Pushed(ref.key, remote.name, len(_unpushed(repo, tip, ref.remote)), notices)

    done = outcomes.each(waiting, prepare, lambda ref: ref.key)
    refused = remote.push(outgoing) if outgoing and not dry_run else {}
    for index, outcome in enumerate(done):
        if complaint := refused.get(name := refs.LOCAL + outcome.name):
            error = InvalidDataError(
                "push-refused", remote=remote.name, session=outcome.name, complaint=complaint
            )
            done[index] = Outcome(outcome.name, error=error)
        elif outcome.result and not dry_run:
            remote.remember(outcome.name, outgoing[name])
    for key in retracted:
        done.append(
            Outcome(key, error=InvalidDataError("retracted-on-remote", session=key, remote=remote.name))
        )
    return done


def edited_since_pushed(catalog: Catalog) -> list[str]:
    """The sessions whose file was edited or redacted after that very save had been pushed."""
    repo, found = catalog.project.repo, []
    for file in catalog.export_files:
        ref = catalog.session_refs.get(refs.key_for(file.id))
        if (
            not (ref and ref.local and ref.remote and ref.remote.export)
            or file.blob_id(repo) == ref.remote.export.blob
        ):
            continue
        pushed = StoredExport.in_blob(repo, ref.remote.export)
        with suppress(DshGitError):
            if (last := catalog.project.store.last_save(file.id).read()) and last.blob == file.blob_id(repo):
                continue  # It is as it was saved. It was `push` that redacted what it sent.
            if pushed.saved_at == file.saved_at and edits.digest(pushed.read()) != edits.digest(file.read()):
                found.append(ref.key)
    return found


def problems_of_plain_push(project: Project, remote: str, updates: Sequence[RefUpdate]) -> list[Problem]:
    """A hook cannot replace saves as `push` does, so it stops those that `push` would have replaced."""
    repo, catalog, found = project.repo, Catalog(project), dict[str, tuple[Reason, Reason]]()
    outgoing = set() if os.environ.get(refs.OWN_PUSH) else {update.new for update in updates}
    leaving = [key for key, ref in catalog.session_refs.items() if ref.local and ref.local.commit in outgoing]
    if (ancestors := _ancestor_keys(catalog, leaving)) and (chosen := refs.find_remote(repo)):
        _catch_up(chosen, sorted(ancestors))
        catalog.forget_exports()
    for key, ref in catalog.session_refs.items() if outgoing else ():
        tips = [tip for tip in (ref.local, ref.remote) if tip and tip.export and tip.commit in outgoing]
        if tips and ref.local == tips[0] and ref.is_waiting(repo):
            session = protection.applied(catalog.session(key))
            stored = session.export_file or edits.on_other_branch(repo, tips[0])
            is_gone = (
                not session.export_file
                and project.policy.store == "files"
                and not edits.is_in_a_branch(repo, tips[0])
            )
            why = _why_replace(session, ref, tips[0], stored) or (Reason("export-gone") if is_gone else None)
            found |= {ref.name: (why, Reason("fix-push-session", session=key))} if why else {}
        elif tips and remote != refs.chosen_remote(repo) and key in edited_since_pushed(catalog):
            found[ref.name] = Reason("export-changed"), Reason("fix-by-retracting", session=key)
    return [
        Problem(name, "invalid", Reason("saves-out-of-date", why=why), fix)
        for name, (why, fix) in found.items()
    ]


def problems_of_retracted_text(project: Project, outgoing: Sequence[checking.Source]) -> list[Problem]:
    """A branch that still has the old commits must not bring back what was retracted from the refs."""
    catalog, found = Catalog(project), []
    tips = (ref.newest(project.repo) for ref in catalog.session_refs.values())
    for source in outgoing if any(tip and tip.retraction for tip in tips) else ():
        with suppress(DshGitError):  # The scan has reported a file that cannot be read.
            export = StoredExport(source.name, source.open, source.size).read()
            for session in ancestry.retracted_in(export, catalog):
                reasons = Reason("holds-retracted-text", session=session), Reason("fix-retracted-text")
                found.append(Problem(naming.cautious(source.path), "secret", *reasons, commit=source.commit))
    return found


def _unpushed(repo: Repository, tip: str, pushed: Save | None) -> list[str]:
    return history.commits(repo, [tip, *([f"^{pushed.commit}"] if pushed else [])])


def is_journal_behind(session: Session) -> bool:
    """Whether its last save withheld a file that Git has come to track, or came in the middle of a call."""
    return bool(paths_behind(session))


def paths_behind(session: Session) -> list[str]:
    """Those whose changes a push would bring up to date in the shared journal."""
    project, ref = session.project, session.ref
    if not (session.is_tracked and session.logs and ref.local and ref.newest(project.repo) == ref.local):
        return []
    entries = saved.entries if (saved := journal.shared.read(project, session.id, ref)) else []
    lacking = {entry.path for entry in entries if entry.withheld and entry.withheld.code == "not-in-git"}
    unsettled = {entry.path for entry in entries if not entry.certain}
    return sorted(unsettled | (lacking and lacking & project.repo.tracked_paths()))


def _refresh_journal(session: Session) -> None:
    """Bring the saved turns' journal up to date with what Git has come to track. No later turn is added."""
    project, repo, ref = session.project, session.project.repo, session.ref
    if not (ref.local and ref.local.export and is_journal_behind(session)):
        return
    saved = journal.shared.read(project, session.id, ref)
    summary = (stored := StoredExport.in_blob(repo, ref.local.export)).inner_summary()
    if not summary or not saved:
        return
    plan, writer = plans.plan_save(session, plans.SaveOptions()), git.writer(repo)
    if plan.journal and bool(plan.record.recipients) == stored.is_sealed:
        rows = [row for row in plan.journal["changes"] if row["turn"] <= max(summary.turns, saved.last_turn)]
        document = {**plan.journal, "changes": rows}
        if journal.shared.entries(document) != saved.entries:
            plan = replace(
                plan, name=ref.local.export.path, journal=document, journal_blob=None, drops_unpushed=False
            )
            plan.commit(writer, plan.tree(writer, ref.local.export.blob))


def _make_fit_to_leave(
    session: Session, ref: SessionRef, push_deleted: Callable[[str], bool], *, dry_run: bool
) -> list[Reason]:
    """What the author has since removed must not leave through an earlier save."""
    project, repo, tip = session.project, session.project.repo, ref.local
    assert tip is not None
    if ref.remote and not repo.is_ancestor(ref.remote.commit, tip.commit):
        raise InvalidDataError("saved-from-another-clone", session=ref.key)
    if tip.export and not session.export_file and project.policy.store == "files":
        if (sessions.export_folder(repo) / tip.export.path).exists():
            raise InvalidDataError("export-file-invalid", file=naming.cautious(tip.export.path))
        if not dry_run and not edits.is_in_a_branch(repo, tip) and not push_deleted(ref.key):
            raise InvalidDataError("export-file-gone", session=ref.key, ref=ref.name)
    stored = session.export_file or edits.on_other_branch(repo, tip)
    if stored and checking.sizes.would_be_refused(repo, stored.size):
        raise InvalidDataError("ref-too-large", session=ref.key)
    if not (why := _why_replace(session, ref, tip, stored)):
        return []
    if dry_run:
        return [Reason("would-replace-saves", why=why)]
    if stored is None:
        raise DshGitError("no-copy-to-redact")
    plan, writer = plans.plan_resave(session, tip, stored), git.writer(repo)
    plan.commit(writer, plan.tree(writer))
    return [Reason("replaced-saves", why=why)]


def _require_withholding(session: Session) -> None:
    last = session.project.store.last_save(session.id).read()
    if last and not last.lengths and session.logs:  # Only a release that withheld nothing leaves them out.
        plan = plans.plan_save(session, plans.SaveOptions(with_journal=False))
        if plan.private_files or plan.instructions:
            raise InvalidDataError("saved-before-withholding", session=session.id)


def _why_replace(session: Session, ref: SessionRef, tip: Save, stored: StoredExport | None) -> Reason | None:
    project, repo = session.project, session.project.repo
    if stored and tip.export and (stored.name, stored.blob_id(repo)) != (tip.export.path, tip.export.blob):
        return Reason("export-changed")
    if stored and (parent := ancestry.continued_by(stored)):
        if ancestry.withdraw(stored.read().logs, parent, session.catalog).sessions:
            return Reason("origin-retracted")
    _require_withholding(session)
    commits, report = _unpushed(repo, tip.commit, ref.remote), checking.CheckReport()
    checking.check_saves(report, repo, commits, project.rules, checking.CleanCache(project))
    if report.problems:
        is_sealing = all(problem.rule == "sealing" for problem in report.problems)
        return Reason("saves-not-sealed" if is_sealing else "saves-not-clean")
    # A server that refused them for their subject or author must get them as they would be made now.
    author, message = (
        f"<{git.identity(repo).email}>".encode(),
        plans.commit_message(session, ref.key).encode(),
    )
    is_current = all(
        author in text and text.endswith(message) for text in repo.read_objects(commits).values()
    )
    return None if is_current or not tip.export else Reason("identity-or-subject-changed")
