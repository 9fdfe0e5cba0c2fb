"""A message as the page shows it: sessions by their titles, and a button for what it advises."""

from contextlib import suppress
from typing import NamedTuple

from flask import g

from dsh_git.errors import DshGitError
from dsh_git.messages import Reason, _
from dsh_git.web import action_labels

# By a reason's code: the actions that it advises, each perhaps with a choice that its plan starts with.
OFFERS = {
    "session-not-saved": ["save"],
    "session-retracted": ["retract keep"],
    "edits-unreadable": ["save afresh"],
    "last-save-unreadable": ["save afresh"],
    "session-private": ["save lift"],
    "private-but-shared": ["retract"],
    "dropped-turns-shared": ["retract"],
    "kept-copy-not-sent": ["push"],
    "ref-too-large": ["save"],
    "secret-on-remote": ["retract keep"],
    "hidden-text-on-remote": ["retract keep"],
    "removal-unreadable": ["save afresh"],
    "edits-kept": ["save afresh"],
    "sealed-save-behind": ["save"],
    "saved-from-another-clone": ["save"],
    "no-copy-to-redact": ["save"],
    "sealed-for-others": ["key"],
    "no-recipients": ["key"],
    "recipients-unconfirmed": ["recipients"],
    "export-file-gone": ["push anyway"],
    "no-shared-journal": ["fetch"],
    "fetch-the-journal": ["fetch"],
    "no-export-matches": ["fetch"],
    "install-to-track": ["install"],
    "sidebar-held": ["install"],
    "log-not-mended": ["install"],
    "rollback-interrupted": ["continue", "abort"],
    "rollback-stopped": ["continue", "abort"],
    "its-rollback-interrupted": ["abort"],
    "files-stay-rolled-back": ["undo"],
    "later-session-built-on-it": ["rollback"],
    "undo-later-first": ["undo"],
    "export-stays": ["retract"],
    "restore-interrupted": ["restore"],
    "trash-altered": ["purge"],
}


class Offer(NamedTuple):
    """A button, with the fields that its form sends."""

    label: str
    fields: list[tuple[str, str]]


class Advice(NamedTuple):
    """A message's lines, with the buttons for what they advise."""

    lines: list[Reason]
    offers: list[Offer]


def about(subject: Reason | DshGitError, session: str = "") -> Advice:
    """Return what the page shows for a message. It is said of `session`, unless it names another."""
    if isinstance(subject, Reason):
        reasons = [subject]
    else:
        reasons = [reason for reason in (subject.reason, subject.changed) if reason]
    if hint := subject.hint:
        # A page's own wording has taken the place of the hint.
        is_replaced = any(reason.on_page and reason.hint == hint for reason in reasons)
        if not is_replaced:
            reasons.append(hint)
    offers = [offer for reason in reasons for offer in _offers(reason, session)]
    lines = [_worded_for_page(reason) for reason in reasons]
    return Advice(lines=lines, offers=offers)


def _worded_for_page(reason: Reason) -> Reason:
    values = {name: _value_for_page(name, value) for name, value in reason.values.items()}
    wording = reason.on_page or reason
    return Reason(wording.code, **values).at(reason.place)


def _value_for_page(name: str, value: object) -> object:
    """Return one of a reason's values as the page shows it, which for a session is its title."""
    if isinstance(value, Reason):
        return _worded_for_page(value)
    if name == "session" and "catalog" in g:
        with suppress(DshGitError, OSError):  # Without a title, the message keeps the id.
            if title := g.catalog.session(str(value)).title:
                return _("“{title}”", title=title)
    return value


def _offers(reason: Reason, session: str) -> list[Offer]:
    """Return the buttons for what a reason advises, then for what the reasons inside it do."""
    # Where a reason names a copy, it is that which needs the action.
    session = str(reason.values.get("copy") or reason.values.get("session", session))
    offers = [_offer(advised, session) for advised in _advised_actions(reason, session)]
    for value in reason.values.values():
        if isinstance(value, Reason):
            offers += _offers(value, session)
    return offers


def _advised_actions(reason: Reason, session: str) -> list[str]:
    """Return the actions that a reason advises, in the form that `OFFERS` has."""
    if reason.code != "session-not-in-host":
        return OFFERS.get(reason.code, [])
    known = g.catalog.session(session)
    if known.removal and known.removal.logs == "in_trash":
        return ["restore"]
    return ["load"] if known.export else []


def _offer(advised: str, session: str) -> Offer:
    action, _space, choice = advised.partition(" ")
    label = _("Save afresh") if choice == "afresh" else action_labels.of(action).button
    fields = [("action", action), ("session", session)]
    if choice:
        fields.append((f"choose-{choice}", "1"))
    return Offer(label=label, fields=fields)
