"""Every action of the page, as calls of the features that the command line uses."""

from dsh_git.sessions import Catalog
from dsh_git.web.actions import archive_and_delete, project, share_and_load, worktree
from dsh_git.web.actions.base import Action, ActionRow
from dsh_git.web.asks import Ask

__all__ = ["ACTIONS", "ActionRow", "for_ask"]

ACTIONS: dict[str, type[Action]] = {
    "save": share_and_load.SaveAction,
    "private": share_and_load.KeepPrivateAction,
    "load": share_and_load.LoadAction,
    "push": share_and_load.PushAction,
    "retract": share_and_load.RetractAction,
    "redact": share_and_load.RedactAction,
    "recipients": share_and_load.ConfirmRecipientsAction,
    "archive": archive_and_delete.ArchiveAction,
    "unarchive": archive_and_delete.ArchiveAction,
    "delete": archive_and_delete.RemoveAction,
    "purge": archive_and_delete.RemoveAction,
    "restore": archive_and_delete.RestoreAction,
    "rollback": worktree.ChangeFilesAction,
    "undo": worktree.ChangeFilesAction,
    "apply": worktree.ChangeFilesAction,
    "recover": worktree.RecoverAction,
    "continue": worktree.SettleAction,
    "abort": worktree.SettleAction,
    "rewind": worktree.RewindAction,
    "open": worktree.OpenAction,
    "fetch": project.FetchAction,
    "install": project.InstallAction,
    "key": project.MakeKeyAction,
    "prune": project.PruneAction,
}


def for_ask(ask: Ask, catalog: Catalog) -> Action:
    return ACTIONS[ask.one("action")](ask, catalog)
