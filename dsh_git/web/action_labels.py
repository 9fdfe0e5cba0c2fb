"""What each action is called on its button, its plan and its result."""

from typing import NamedTuple

from dsh_git.messages import _, ngettext


class Words(NamedTuple):
    button: str
    question: str
    done: str
    explanation: str = ""


def of(action: str, count: int = 1) -> Words:
    """`count` is of the sessions that it takes."""
    sessions = ngettext("{count} session", "{count} sessions", count)
    return _sharing(action, sessions) or _tidying(action, sessions) or _others()[action]


def _sharing(action: str, sessions: str) -> Words | None:
    return {
        "save": Words(
            _("Save"),
            _("Save {sessions}?", sessions=sessions),
            _("Saved {sessions}", sessions=sessions),
            _("Secrets are removed first. Nothing leaves this machine until you commit or push."),
        ),
        "private": Words(
            _("Keep private"),
            _("Keep {sessions} private?", sessions=sessions),
            _("Marked {sessions} private", sessions=sessions),
            _("No push and no model's tool will share it. A save that you ask for lifts the mark."),
        ),
        "load": Words(
            _("Load"),
            _("Load {sessions}?", sessions=sessions),
            _("Loaded {sessions}", sessions=sessions),
            _("Each becomes a new session in your DSH, with your own permissions and model."),
        ),
        "push": Words(
            _("Push"),
            _("Push {sessions}?", sessions=sessions),
            _("Pushed {sessions}", sessions=sessions),
            _("Whoever can read the remote can then read what was saved."),
        ),
        "retract": Words(
            _("Retract"),
            _("Retract {sessions}?", sessions=sessions),
            _("Retracted {sessions}", sessions=sessions),
            _("Every save is replaced, here and on the remote. If a secret leaked, rotate it first."),
        ),
        "redact": Words(
            _("Redact"),
            _("Redact {sessions}?", sessions=sessions),
            _("Redacted {sessions}", sessions=sessions),
            _("The file is rewritten. Commits that hold it are not, so rotate its secrets."),
        ),
    }.get(action)


def _tidying(action: str, sessions: str) -> Words | None:
    return {
        "archive": Words(
            _("Archive"),
            _("Archive {sessions}?", sessions=sessions),
            _("Archived {sessions}", sessions=sessions),
        ),
        "unarchive": Words(
            _("Unarchive"),
            _("Unarchive {sessions}?", sessions=sessions),
            _("Unarchived {sessions}", sessions=sessions),
        ),
        "delete": Words(
            _("Delete"),
            _("Delete {sessions}?", sessions=sessions),
            _("Deleted {sessions}", sessions=sessions),
            _("Their logs move to the trash, where you can restore them. Exports and refs stay."),
        ),
        "purge": Words(
            _("Purge"),
            _("Purge {sessions}?", sessions=sessions),
            _("Purged {sessions}", sessions=sessions),
            _("Their logs are destroyed for good. Exports and refs stay."),
        ),
        "restore": Words(
            _("Restore"),
            _("Restore {sessions}?", sessions=sessions),
            _("Restored {sessions}", sessions=sessions),
        ),
    }.get(action)


def _others() -> dict[str, Words]:
    kept = _("Whatever is replaced is kept first. HEAD, branches and the index are not touched.")
    return {
        "rollback": Words(_("Roll back"), _("Roll back these changes?"), _("Rolled back"), kept),
        "undo": Words(_("Undo the rollback"), _("Undo the rollback?"), _("The rollback is undone"), kept),
        "apply": Words(_("Apply"), _("Apply these changes here?"), _("Applied"), kept),
        "recover": Words(_("Bring back"), _("Bring back these copies?"), _("Brought back"), kept),
        "continue": Words(_("Finish the rollback"), _("Finish the rollback?"), _("The rollback is finished")),
        "abort": Words(_("Reverse the rollback"), _("Reverse the rollback?"), _("The rollback is reversed")),
        "rewind": Words(
            _("Rewind"),
            _("Rewind this session?"),
            _("Rewound"),
            _("This makes a new session that ends with the chosen turn. The original stays."),
        ),
        "open": Words(_("Open"), "", _("Opened")),
        "fetch": Words(_("Fetch"), _("Fetch your team's sessions?"), _("Fetched")),
        "install": Words(
            _("Install"),
            _("Install dsh-git in this repository?"),
            _("Installed"),
            _("This adds Git hooks that check exports, and the DSH plugin that tracks what sessions change."),
        ),
        "key": Words(_("List my key"), _("List your key in .dsh-git.yaml?"), _("Your key is listed")),
        "recipients": Words(
            _("Confirm the recipients"),
            _("Seal for these recipients?"),
            _("The recipients are confirmed"),
            _("Each of them can read every session that you save from now on."),
        ),
        "prune": Words(
            _("Destroy the copies"),
            _("Destroy all kept copies?"),
            _("The copies are destroyed"),
            _("No rollback can be undone afterwards, and no file brought back."),
        ),
    }
