"""What `git push` may not send, though it scans clean: an earlier version that shows what is now hidden.

A hook cannot replace a save as `git dsh push` does, so it stops the push and says what to run.
"""

import os
from collections.abc import Sequence

from dsh_git import journal, refs, save
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import file_names
from dsh_git.gate import CheckedFile, Problem
from dsh_git.git import Repository, history
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.save import NextSave, SaveOptions
from dsh_git.sessions import Catalog, Session, StoredExport
from dsh_git.sync import lineage


def problems_of_plain_push(project: Project, remote: str, outgoing: Sequence[CheckedFile]) -> list[Problem]:
    """Check each outgoing export and journal, in a branch or in a ref, against its session's last save."""
    if os.environ.get(refs.OWN_PUSH):
        return []
    catalog = Catalog(project)
    # A branch that is not checked out may be all that tells what a session continues.
    catalog.add_exports_of([source.commit for source in outgoing if not source.in_ref])
    by_session = _by_session(catalog, outgoing)
    problems = _catch_up(catalog, remote, by_session) if by_session else []
    for session_id, sources in by_session.items():
        session = catalog.session(session_id)
        try:
            problems += _problems_of(session, sources)
        except InvalidDataError as error:
            fix = error.hint or Reason("fix-push-session", session=session.ref_key)
            problems.append(Problem(file_names.cautious(sources[0].path), "invalid", error.reason, fix))
    return problems


def _catch_up(catalog: Catalog, remote: str, by_session: dict[str, list[CheckedFile]]) -> list[Problem]:
    """Ask the sessions' remote what it has retracted or hides. If that fails, each session has a problem.

    Where none is chosen, the push's own `remote` must not be one that has these sessions.
    """
    repo = catalog.project.repo
    is_chosen = bool(refs.find_remote(repo) or repo.config("dsh.remote"))
    remote = remote or repo.session_remote  # Another script may not pass Git's arguments on.
    asked = refs.Remote(repo, repo.session_remote if is_chosen else remote)
    try:
        if is_chosen:
            lineage.catch_up_with(refs.require_remote(repo), catalog, by_session)
            return []
        if asked.tips().keys().isdisjoint(lineage.with_originals(catalog, by_session)):
            return []
        why = Reason("remote-not-chosen", remote=asked.label)
        is_named = remote in repo.text("remote").splitlines()
        fix = Reason("fix-choose-remote", remote=remote) if is_named else Reason("fix-add-remote")
    except DshGitError:
        catalog.forget_exports()
        why = Reason("may-be-retracted", remote=asked.label)
        fix = Reason("fix-reach-remote")
    paths = (file_names.masked(sources[0].path) for sources in by_session.values())
    return [Problem(path, "invalid", why, fix) for path in paths]


def _by_session(catalog: Catalog, outgoing: Sequence[CheckedFile]) -> dict[str, list[CheckedFile]]:
    """Group the files by session. A journal belongs to the export in its commit.

    A file that cannot be read is left out, since the scan reports it.
    """
    repo = catalog.project.repo
    saves = refs.saves(repo, {source.commit for source in outgoing if source.in_ref})
    found: dict[str, list[CheckedFile]] = {}
    for source in outgoing:
        if _is_journal(source):
            export = saves[source.commit].export
            session_id = StoredExport.in_blob(repo, export).id if export else ""
        else:
            session_id = source.stored().id
        if session_id:
            found.setdefault(session_id, []).append(source)
    return found


def _problems_of(session: Session, sources: list[CheckedFile]) -> list[Problem]:
    if session.is_private:
        fix = Reason("fix-private-session", session=session.id)
        return [
            Problem(file_names.masked(one.path), "invalid", Reason("stays-private"), fix, commit=one.commit)
            for one in sources
        ]
    versions = (source.stored() for source in sources if not _is_journal(source))
    last = save.find_last_save(session, max(versions, key=lambda one: one.saved_at, default=None))
    if last.is_tombstone:
        why = Reason("holds-retracted-text", session=session.id)
        fix = Reason("fix-retracted")
        return [
            Problem(file_names.masked(one.path), "secret", why, fix, commit=one.commit) for one in sources
        ]
    if not last.export:
        return _problems_unread(session, last, sources)
    plan = save.plan_save(session, SaveOptions(adds_events=False), last)
    problems = []
    for source in sources:
        if unfit := _why_unfit(plan, source):
            problems.append(_problem(source, session, unfit))
    if _sends_unpushed_tip(session, last, sources) and save.is_file_deleted(session, last):
        why = Reason("saves-out-of-date", why=Reason("export-gone"))
        fix = Reason("fix-push-session", session=session.ref_key)
        problems.append(Problem(last.ref.name, "invalid", why, fix))
    return problems


def _problems_unread(session: Session, last: save.LastSave, sources: list[CheckedFile]) -> list[Problem]:
    """Judge the files of a session whose last save we cannot read."""
    if last.unreadable and not last.is_sealed_for_others:  # It may hide what these files show.
        raise last.unreadable[0]
    unfit = save.sealed_saves.unfit_today(session, last)
    save.sealed_saves.require_fit(session, last, unfit)
    problems = []
    for source in sources:
        if last.recipients and _is_clear_export(source):
            problems.append(_problem(source, session, Reason("sealed-since")))
        elif source.blob in unfit:
            problems.append(_problem(source, session, Reason("shows-hidden-text")))
    return problems


def _sends_unpushed_tip(session: Session, last: save.LastSave, sources: list[CheckedFile]) -> bool:
    tip = last.ref.local
    if not tip or not any(source.in_ref and source.commit == tip.commit for source in sources):
        return False
    return last.ref.is_waiting(session.project.repo)


def _is_journal(source: CheckedFile) -> bool:
    return source.in_ref and source.name == refs.JOURNAL


def _is_clear_export(source: CheckedFile) -> bool:
    return not _is_journal(source) and not source.stored().is_sealed


def _why_unfit(plan: NextSave, source: CheckedFile) -> Reason | None:
    """Return why a file may not leave, if it shows what the plan hides or seals."""
    if plan.recipients and _is_clear_export(source):
        return Reason("sealed-since")
    if _is_journal(source):
        try:
            document = journal.shared.read_document(plan.session.project, source.blob)
        except InvalidDataError:
            return None  # It is sealed for others, or the scan has reported it.
        is_exposed = save.exposure.in_journal(plan, document)
    else:
        is_exposed = bool(save.exposure.in_version(plan, source.stored()))
    if not is_exposed:
        return None
    lasts = {plan.session.id: plan.last} | {original.session.id: original.last for original in plan.originals}
    retracted = next((name for name, last in lasts.items() if last.tip and last.tip.retraction), None)
    return Reason("holds-retracted-text", session=retracted) if retracted else Reason("shows-hidden-text")


def _problem(source: CheckedFile, session: Session, why: Reason) -> Problem:
    """Return a file's problem, with the fix that suits where the file is and whose it is."""
    pushed = session.ref.remote
    if not source.in_ref and not session.logs:
        fix = Reason("fix-hidden-text-of-another", session=session.ref_key)
    elif not source.in_ref:
        fix = Reason("fix-hidden-text", session=session.ref_key)
    elif pushed and session.project.repo.is_ancestor(source.commit, pushed.commit):
        fix = Reason("fix-by-retracting", session=session.ref_key)
    else:
        fix = Reason("fix-push-session", session=session.ref_key)
    return Problem(file_names.masked(source.path), "secret", why, fix, commit=source.commit)


def problems_of_history(repo: Repository) -> list[Problem]:
    """Find each ref in which an earlier save has a secret that only a later turn gave away."""
    problems = []
    for key, ref in refs.read_all(repo).items():
        tip = ref.newest(repo)
        exposed = _earlier_save_with_secret(repo, tip) if tip else None
        if exposed:
            why = Reason("secret-in-earlier-save")
            fix = Reason("fix-rotate-and-retract", session=key)
            problems.append(Problem(ref.name, "secret", why, fix, commit=exposed.commit))
    return problems


def _earlier_save_with_secret(repo: Repository, tip: refs.Save) -> refs.Save | None:
    if not tip.export:
        return None
    for earlier in refs.saves(repo, history.commits(repo, [tip.commit])[1:]).values():
        if earlier.export and earlier.export.blob != tip.export.blob:
            newest = StoredExport.in_blob(repo, tip.export)
            if save.exposure.has_secret_of(newest, StoredExport.in_blob(repo, earlier.export)):
                return earlier
    return None
