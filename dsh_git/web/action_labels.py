"""What each action is called on its button, its plan and its result."""

from typing import NamedTuple

from dsh_git.messages import _, ngettext


class ActionLabels(NamedTuple):
    """The words for one action: on its button, above its plan, and above its result."""

    button: str
    question: str
    done: str
    explanation: str = ""


def of(action: str, count: int = 1) -> ActionLabels:
    """Return the labels of an action that takes `count` sessions."""
    sessions = ngettext("{count} session", "{count} sessions", count)
    return _sharing_labels(action, sessions) or _tidying_labels(action, sessions) or _other_labels()[action]


def _sharing_labels(action: str, sessions: str) -> ActionLabels | None:
    return {
        "save": ActionLabels(
            _("Save"),
            _("Save {sessions}?", sessions=sessions),
            _("Saved {sessions}", sessions=sessions),
            _("Secrets are removed first. Nothing leaves this machine until you commit or push."),
        ),
        "private": ActionLabels(
            _("Keep private"),
            _("Keep {sessions} private?", sessions=sessions),
            _("Marked {sessions} private", sessions=sessions),
            _("No push and no model's tool will share it. A save that you ask for lifts the mark."),
        ),
        "load": ActionLabels(
            _("Load"),
            _("Load {sessions}?", sessions=sessions),
            _("Loaded {sessions}", sessions=sessions),
            _("Each becomes a new session in your DSH, with your own permissions and model."),
        ),
        "push": ActionLabels(
            _("Push"),
            _("Push {sessions}?", sessions=sessions),
            _("Pushed {sessions}", sessions=sessions),
            _("Whoever can read the remote can then read what was saved."),
        ),
        "retract": ActionLabels(
            _("Retract"),
            _("Retract {sessions}?", sessions=sessions),
            _("Retracted {sessions}", sessions=sessions),
            _("Every save is replaced, here and on the remote. If a secret leaked, rotate it first."),
        ),
        "redact": ActionLabels(
            _("Redact"),
            _("Redact {sessions}?", sessions=sessions),
            _("Redacted {sessions}", sessions=sessions),
            _("The file is rewritten. Commits that hold it are not, so rotate its secrets."),
        ),
    }.get(action)


def _tidying_labels(action: str, sessions: str) -> ActionLabels | None:
    return {
        "archive": ActionLabels(
            _("Archive"),
            _("Archive {sessions}?", sessions=sessions),
            _("Archived {sessions}", sessions=sessions),
        ),
        "unarchive": ActionLabels(
            _("Unarchive"),
            _("Unarchive {sessions}?", sessions=sessions),
            _("Unarchived {sessions}", sessions=sessions),
        ),
        "delete": ActionLabels(
            _("Delete"),
            _("Delete {sessions}?", sessions=sessions),
            _("Deleted {sessions}", sessions=sessions),
            _("Their logs move to the trash, where you can restore them. Exports and refs stay."),
        ),
        "purge": ActionLabels(
            _("Purge"),
            _("Purge {sessions}?", sessions=sessions),
            _("Purged {sessions}", sessions=sessions),
            _("Their logs are destroyed for good. Exports and refs stay."),
        ),
        "restore": ActionLabels(
            _("Restore"),
            _("Restore {sessions}?", sessions=sessions),
            _("Restored {sessions}", sessions=sessions),
        ),
    }.get(action)


def _other_labels() -> dict[str, ActionLabels]:
    kept = _("Whatever is replaced is kept first. HEAD, branches and the index are not touched.")
    return {
        "rollback": ActionLabels(_("Roll back"), _("Roll back these changes?"), _("Rolled back"), kept),
        "undo": ActionLabels(
            _("Undo the rollback"), _("Undo the rollback?"), _("The rollback is undone"), kept
        ),
        "apply": ActionLabels(_("Apply"), _("Apply these changes here?"), _("Applied"), kept),
        "recover": ActionLabels(_("Bring back"), _("Bring back these copies?"), _("Brought back"), kept),
        "continue": ActionLabels(
            _("Finish the rollback"), _("Finish the rollback?"), _("The rollback is finished")
        ),
        "abort": ActionLabels(
            _("Reverse the rollback"), _("Reverse the rollback?"), _("The rollback is reversed")
        ),
        "rewind": ActionLabels(
            _("Rewind"),
            _("Rewind this session?"),
            _("Rewound"),
            _("This makes a new session that ends with the chosen turn. The original stays."),
        ),
        "open": ActionLabels(_("Open"), "", _("Opened")),
        "fetch": ActionLabels(_("Fetch"), _("Fetch your team's sessions?"), _("Fetched")),
        "install": ActionLabels(
            _("Install"),
            _("Install dsh-git in this repository?"),
            _("Installed"),
            _("This adds Git hooks that check exports, and the DSH plugin that tracks what sessions change."),
        ),
        "key": ActionLabels(_("List my key"), _("List your key in .dsh-git.yaml?"), _("Your key is listed")),
        "recipients": ActionLabels(
            _("Confirm the recipients"),
            _("Seal for these recipients?"),
            _("The recipients are confirmed"),
            _("Each of them can read every session that you save from now on."),
        ),
        "prune": ActionLabels(
            _("Destroy the copies"),
            _("Destroy all kept copies?"),
            _("The copies are destroyed"),
            _("No rollback can be undone afterwards, and no file brought back."),
        ),
    }
