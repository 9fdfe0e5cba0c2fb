"""Every action of the page, as calls of the features that the command line uses."""

from dsh_git.sessions import Catalog
from dsh_git.web.actions import project, sharing, tidying, worktree
from dsh_git.web.actions.base import Action, Item
from dsh_git.web.asks import Ask

__all__ = ["ACTIONS", "Item", "for_ask"]

ACTIONS: dict[str, type[Action]] = {
    "save": sharing.Save,
    "private": sharing.KeepPrivate,
    "load": sharing.Load,
    "push": sharing.Push,
    "retract": sharing.Retract,
    "redact": sharing.Redact,
    "recipients": sharing.ConfirmRecipients,
    "archive": tidying.Archive,
    "unarchive": tidying.Archive,
    "delete": tidying.Remove,
    "purge": tidying.Remove,
    "restore": tidying.Restore,
    "rollback": worktree.ChangeFiles,
    "undo": worktree.ChangeFiles,
    "apply": worktree.ChangeFiles,
    "recover": worktree.Recover,
    "continue": worktree.Settle,
    "abort": worktree.Settle,
    "rewind": worktree.Rewind,
    "open": worktree.Open,
    "fetch": project.Fetch,
    "install": project.Install,
    "key": project.MakeKey,
    "prune": project.Prune,
}


def for_ask(ask: Ask, catalog: Catalog) -> Action:
    return ACTIONS[ask.one("action")](ask, catalog)
