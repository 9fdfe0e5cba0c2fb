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
    label: str
    fields: list[tuple[str, str]]


class Advice(NamedTuple):
    lines: list[Reason]
    offers: list[Offer]


def about(subject: Reason | DshGitError, session: str = "") -> Advice:
    """`session` is the one that it is said of, unless it names another."""
    said = [subject, None] if isinstance(subject, Reason) else [subject.reason, subject.changed]
    reasons = [reason for reason in said if reason]
    # A page's own wording has taken the place of the hint.
    if subject.hint and not any(reason.on_page and reason.hint == subject.hint for reason in reasons):
        reasons.append(subject.hint)
    offers = [offer for reason in reasons for offer in _offers(reason, session)]
    return Advice([*map(_worded, reasons)], offers)


def _worded(reason: Reason) -> Reason:
    values = {name: _value(name, value) for name, value in reason.values.items()}
    return Reason((reason.on_page or reason).code, **values).at(reason.place)


def _value(name: str, value: object) -> object:
    if isinstance(value, Reason):
        return _worded(value)
    with suppress(DshGitError, OSError):
        if name == "session" and "catalog" in g and (title := g.catalog.session(str(value)).title):
            return _("“{title}”", title=title)
    return value


def _offers(reason: Reason, session: str) -> list[Offer]:
    session, advised = str(reason.values.get("session", session)), OFFERS.get(reason.code, [])
    if reason.code == "session-not-in-host":
        known = g.catalog.session(session)
        advised = (
            ["restore"]
            if known.removal and known.removal.logs == "in_trash"
            else ["load"] * bool(known.export)
        )
    offers = []
    for action, _space, choice in (words.partition(" ") for words in advised):
        label = _("Save afresh") if choice == "afresh" else action_labels.of(action).button
        fields = [("action", action), ("session", session), *([(f"choose-{choice}", "1")] if choice else [])]
        offers.append(Offer(label, fields))
    inner = (value for value in reason.values.values() if isinstance(value, Reason))
    return offers + [offer for nested in inner for offer in _offers(nested, session)]
