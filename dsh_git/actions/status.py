"""Where things stand, and what to run next."""

from dataclasses import dataclass, field

from dsh_git.actions import catalog, gc, install, sessions, track, trash
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.gates import hooks
from dsh_git.host import companion, running
from dsh_git.jsontext import Object
from dsh_git.refs import sessions as refs
from dsh_git.rollback import intent as intents
from dsh_git.tracking.journal import Journal


@dataclass
class Status:
    installed: bool
    tracking: bool
    hooks: list[hooks.Health]
    plugin_problem: str
    hosts_running: int
    remote: str
    unsaved: list[str]
    new_exports: list[str]
    unpushed: list[str]
    disk_use: int
    disk_limit: int
    tracked_sessions: int = 0
    unfinished_rollback: str | None = None
    clean_ups: list[Object] = field(default_factory=list)
    gaps: list[Object] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    next: str = ""


def status(project: Project) -> Status:
    repo = project.repo
    rows, listed = sessions.rows(project), catalog.listing(project)
    try:
        plugin_problem = install.plugin_problem(project)
    except DshGitError as error:
        plugin_problem = error.message
    result = Status(
        installed=project.is_installed(),
        tracking=project.is_installed() and project.policy.tracking,
        hooks=[hooks.health(repo, hook) for hook in hooks.HOOKS],
        plugin_problem=plugin_problem,
        hosts_running=running.worker_count(project.home),
        remote=refs.chosen_remote(repo),
        unsaved=[row.id for row in rows if row.view == "active" and row.saved != "yes" and row.events],
        new_exports=[row.id for row in listed if row.new],
        unpushed=[
            key
            for key, ref in refs.read_all(repo).items()
            if ref.is_waiting(repo) and ref.local and ref.local.export
        ],
        disk_use=gc.disk_use(repo.private_dir),
        disk_limit=project.policy.max_store_size,
    )
    result.damaged = [row.problem for row in rows if row.problem]
    result.damaged += [f"{row.file}: {row.problem}" for row in listed if row.problem]
    result.gaps = [gap for gap in companion.gaps(project.home) if project.worktree_holding(gap["cwd"] or "")]
    for removal in trash.removals(project):
        if removal.state != "complete":
            verb = "restore" if removal.state == "restoring" else "purge" if removal.purge else "delete"
            facts = {"state": removal.state, "conflicts": removal.conflicts, "failures": removal.failures}
            result.clean_ups.append(
                {"session": removal.session, **facts, "retry": f"git dsh {verb} {removal.session}"}
            )
    _add_tracking(project, result)
    result.next = _next_command(result)
    return result


def _add_tracking(project: Project, result: Status) -> None:
    for journal in Journal.all(project.repo.private_dir):
        try:
            history = journal.read()
            result.tracked_sessions += 1
            result.gaps += [{"session": history.session, **gap} for gap in history.gaps]
        except DshGitError as error:
            result.damaged.append(error.message)
    try:
        result.gaps += track.unended_calls(project)
        unfinished = intents.unfinished(project.repo)
        result.unfinished_rollback = unfinished.session if unfinished else None
    except DshGitError as error:
        result.damaged.append(error.message)


def _next_command(result: Status) -> str:
    wanted = {
        "git dsh rollback --continue": result.unfinished_rollback,
        result.clean_ups[0]["retry"] if result.clean_ups else "": result.clean_ups,
        "git dsh install": not result.installed
        or any("git dsh install" in hook.advice for hook in result.hooks),
        "git dsh gc": result.disk_use > result.disk_limit,
        "git dsh load": result.new_exports,
        "git dsh push": result.unpushed,
        f"git dsh save {result.unsaved[0]}" if result.unsaved else "git dsh save": result.unsaved,
    }
    return next((command for command, is_wanted in wanted.items() if is_wanted), "")
