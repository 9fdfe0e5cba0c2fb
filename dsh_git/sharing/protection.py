"""The rules and the seal that a session is saved under, which never loosen by accident."""

from contextlib import suppress
from dataclasses import replace

from dsh_git import exports
from dsh_git.config import Policy, Recipient, TeamRule
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import Envelope
from dsh_git.sessions import Catalog, Session, StoredExport
from dsh_git.sharing import copies


def _last_recipients(session: Session) -> tuple[Recipient, ...]:
    """The newest export tells, so a seal holds in a new clone too."""
    repo, tip = session.project.repo, session.ref.newest(session.project.repo)
    versions = [session.export_file, StoredExport.in_blob(repo, tip.export) if tip and tip.export else None]
    newest = max(
        filter(None, versions), key=lambda version: (version.saved_at, version.is_sealed), default=None
    )
    if newest is None or not newest.is_sealed:
        return ()
    with newest.open() as stream:
        sealed = exports.read(stream)
    rows = sealed.clear["recipients"] if isinstance(sealed, Envelope) else ()
    return tuple(Recipient(row["name"], row["key"]) for row in rows)


def _last_policy(session: Session) -> Policy:
    last = session.project.store.last_save(session.id).read()
    recipients = tuple(Recipient("", key) for key in last.recipients) if last else ()
    with suppress(DshGitError):  # A damaged export stops the save later, and says why.
        recipients = _last_recipients(session) or recipients
    rules = tuple(TeamRule(*rule) for rule in last.rules) if last else ()
    return Policy(rules=rules, seal=bool(recipients), recipients=recipients)


def applied(session: Session, *, unseal: bool = False, afresh: bool = False) -> Session:
    """The session, in a project whose policy also has what it was last saved under."""
    project, last = session.project, _last_policy(session)
    if original := copies.saved_original(session):
        last = _last_policy(original)
    if unseal and project.policy.seal:
        raise UsageError("policy-still-seals")
    last = replace(last, seal=last.seal and not unseal, rules=() if afresh else last.rules)
    policy = project.policy.with_rules_of(last).with_seal_of(last)
    if policy == project.policy:
        return session
    return replace(session, catalog=Catalog(project.under(policy), session.catalog.cwd))
