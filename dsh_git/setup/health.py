"""Where things stand, and what to run next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dsh_git import journal, refs, rollback, sessions, store, sync, track
from dsh_git.errors import DshGitError, explain
from dsh_git.journal import Gap
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from dsh_git.setup import hooks, plugin
from dsh_git.store import records


@dataclass(frozen=True)
class CleanUp:
    """A removal or a restore that is not complete."""

    session: str
    state: str
    conflicts: list[str]
    failures: list[Reason]
    retry: str
    uncertain: list[str]

    @classmethod
    def of(cls, removal: records.Removal) -> "CleanUp":
        return cls(
            session=removal.session,
            state=removal.state,
            conflicts=removal.conflicts,
            failures=removal.failures,
            retry=f"git dsh {removal.command} {removal.session}",
            uncertain=removal.uncertain,
        )


@dataclass
class Status:
    """What is installed, what is waiting and what is wrong in a repository.

    `settings_not_in_force` names the keys of the policy file that a session has changed.
    `unfinished_rewinds` has the command that finishes each.
    """

    installed: bool
    hooks: list[hooks.HookHealth]
    plugin_problem: Reason | None
    hosts_running: int
    remote: str
    unsaved: list[str]
    new_exports: list[str]
    unpushed: list[str]
    disk_use: int
    disk_limit: int = 0
    automatic: bool = False
    next_push: list[sync.automatic.Shared] = field(default_factory=list)
    tracking: bool = False
    settings_not_in_force: list[str] = field(default_factory=list)
    tracked_sessions: int = 0
    unfinished_rollback: str | None = None
    clean_ups: list[CleanUp] = field(default_factory=list)
    unfinished_rewinds: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    damaged: list[Reason] = field(default_factory=list)
    next: str = ""

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """List a failure of the block as damage, so that the rest of the status can still be told."""
        try:
            yield
        except (DshGitError, OSError) as error:
            self.damaged.append(explain(error).reason)


@dataclass(frozen=True)
class Installation:
    """How the hooks and the plugin stand, and what is turned on."""

    hooks: list[hooks.HookHealth]
    plugin_problem: Reason | None
    remote: str
    automatic: bool
    tracking: bool


def installation(project: Project) -> Installation:
    """Return the part of the status that needs no session to be read."""
    return Installation(
        hooks=hooks.health(project),
        plugin_problem=plugin.problem(project),
        remote=project.repo.session_remote,
        automatic=project.store.is_automatic(),
        tracking=project.store.is_installed() and project.settings_in_force().tracking,
    )


def status(project: Project) -> Status:
    """Return where things stand, with the one command that is most urgent."""
    repo = project.repo
    catalog = Catalog(project)
    rows = sessions.session_rows(catalog)
    exports = sessions.export_rows(catalog)
    result = Status(
        installed=project.store.is_installed(),
        hooks=hooks.health(project),
        plugin_problem=plugin.problem(project),
        hosts_running=len(project.home.live_mailboxes()),
        remote=repo.session_remote,
        unsaved=[row.id for row in rows if _has_unsaved_work(project, row)],
        new_exports=[row.id for row in exports if row.new],
        unpushed=[key for key, ref in catalog.session_refs.items() if _has_unpushed_save(project, ref)],
        disk_use=store.disk_use(project.store.root),
    )
    result.damaged = [row.problem for row in rows if row.problem]
    result.damaged += [DshGitError(row.problem).within(row.file).reason for row in exports if row.problem]
    result.automatic = project.store.is_automatic()
    with result.noting_damage():
        result.next_push = sync.automatic.forecast(catalog)
    _add_settings(project, result)
    _add_tracking(project, result)
    _add_clean_ups(project, result)
    _add_rewinds(project, result)
    result.next = next(_helpful_commands(project, result), "")
    return result


def _has_unpushed_save(project: Project, ref: refs.SessionRef) -> bool:
    return bool(ref.local and ref.local.export and ref.is_waiting(project.repo))


def _has_unsaved_work(project: Project, row: sessions.SessionRow) -> bool:
    """Tell whether a person should be reminded to save a session."""
    if row.view != "active" or row.is_private:
        return False
    has_own_turns = row.turns and not row.is_untouched_copy
    if not has_own_turns or row.saved == "yes":
        return False
    if row.saved == "no":
        return not _has_only_read(project, row.id)
    return True


def _has_only_read(project: Project, session_id: str) -> bool:
    """Tell whether it was tracked all along, and changed nothing."""
    log = project.host_logs.find(session_id)
    registration = project.store.registration
    try:
        history = journal.private.read(project, session_id)
    except DshGitError:
        return False  # The damage is listed by itself.
    if history:
        return not (history.joined().entries or history.gaps)
    if not log or not registration.exists():
        return False
    registered_at_ms = 1000 * registration.path.stat().st_mtime
    return bool(log.header["createdAt"] > registered_at_ms)


def _add_settings(project: Project, result: Status) -> None:
    with result.noting_damage():
        in_force = project.settings_in_force()
        result.tracking = result.installed and in_force.tracking
        result.disk_limit = in_force.max_store_size
        requested = vars(project.policy.requested).items()
        result.settings_not_in_force = [key for key, value in requested if value != getattr(in_force, key)]


def _add_tracking(project: Project, result: Status) -> None:
    result.gaps = [gap for gap in journal.private.plugin_gaps(project) if project.worktree_holding(gap.cwd)]
    for file in project.store.journals.all():
        with result.noting_damage():
            history = journal.private.read_file(project, file)
            result.gaps += history.gaps
            if file == project.store.journals.main(history.session):
                result.tracked_sessions += 1
    with result.noting_damage():
        result.gaps += track.unended_calls(project)
    for intent in project.store.intents():
        with result.noting_damage():
            rollback.intents.Intent.read(intent)
    if unfinished := rollback.intents.unfinished_anywhere(project):
        result.unfinished_rollback = unfinished.session


def _add_clean_ups(project: Project, result: Status) -> None:
    removals, errors = project.store.removals()
    result.clean_ups = [CleanUp.of(removal) for removal in removals if removal.state != "complete"]
    result.damaged += [error.reason for error in errors]
    for kept in project.store.all_kept():
        with result.noting_damage():
            kept.read()


def _add_rewinds(project: Project, result: Status) -> None:
    for file in project.store.rewinds():
        with result.noting_damage():
            if record := file.read():
                result.unfinished_rewinds.append(record.command)


def _helpful_commands(project: Project, result: Status) -> Iterator[str]:
    """Yield the commands that would help, the most urgent first."""
    yield from result.unfinished_rewinds
    if result.unfinished_rollback:
        yield "git dsh rollback --continue"
    yield from (clean_up.retry for clean_up in result.clean_ups)
    plugin_needs_install = result.plugin_problem and project.store.is_registered()
    hooks_need_install = any(hook.needs_install for hook in result.hooks)
    if not result.installed or plugin_needs_install or hooks_need_install:
        yield "git dsh install"
    if result.disk_use > result.disk_limit:
        yield "git dsh gc"
    if result.new_exports:
        yield "git dsh load"
    if result.unpushed:
        yield "git dsh push"
    if not result.automatic:
        yield from (f"git dsh save {session_id}" for session_id in result.unsaved)
