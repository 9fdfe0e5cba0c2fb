"""The rules and the seal that a session is saved under, which never loosen by accident."""

from dataclasses import replace

from dsh_git import config, host
from dsh_git.config import Policy, Recipient, TeamRule
from dsh_git.errors import UsageError
from dsh_git.exports import Export
from dsh_git.project import Project
from dsh_git.save import originals, record
from dsh_git.save.last_save import LastSave, find_last_save
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.sessions import Catalog, Session, StoredExport


def protect(
    session: Session, last: LastSave, inherited_from: list[Original], options: SaveOptions
) -> Session:
    """Return the session in a project whose policy also has what it and its originals were saved under."""
    project = session.project
    if options.unseal and project.policy.seal:
        raise UsageError("policy-still-seals")
    origin = originals.loaded_from(session) or host.Origin("", 0)
    pairs = [] if options.afresh else _rules_of(last)
    pairs += [pair for original in inherited_from for pair in _rules_of(original.last)]
    pairs += origin.rules
    rules = tuple(filter(config.is_valid_rule, (TeamRule(*pair) for pair in dict.fromkeys(pairs))))
    recipients = [] if options.unseal else _recipients(last, inherited_from, origin)
    earlier = Policy(rules=rules, seal=bool(recipients), recipients=tuple(recipients))
    policy = project.policy.with_rules_of(earlier).with_seal_of(earlier)
    if policy == project.policy:
        return session
    return replace(session, catalog=Catalog(project.under(policy), session.catalog.cwd))


def _rules_of(last: LastSave) -> list[tuple[str, str]]:
    others = [pair for version in last.others if version.record for pair in version.record.rules]
    return [*last.record.rules, *last.note.rules, *last.floor.record.rules, *others]


def _recipients(last: LastSave, inherited_from: list[Original], origin: host.Origin) -> list[Recipient]:
    """Return the nearest list. A copy that its author has unsealed does not take its original's again."""
    sealed_here = [Recipient(*pair) for pair in last.floor.record.recipients]
    if last.recipients or sealed_here or last.record.is_unsealed:
        return last.recipients or sealed_here
    noted = [Recipient("", key) for key in last.note.recipients] if not last.tip else []
    inherited = [original.last.recipients for original in inherited_from]
    when_loaded = [Recipient(*pair) for pair in origin.recipients]
    return next(filter(None, [noted, *inherited, when_loaded]), [])


def note_protection(origin: host.Origin, stored: StoredExport, export: Export) -> None:
    """Keep an export's rules and seal with a session that is loaded from it."""
    own_record = record.of(export)
    origin.rules = own_record.rules if own_record else []
    origin.recipients = [(recipient.name, recipient.key) for recipient in stored.recipients()]


def protected_project(session: Session) -> Project:
    """Return the project with the policy that the session's next save would have."""
    last = find_last_save(session)
    return protect(session, last, originals.find_originals(session, last, None), SaveOptions()).project
