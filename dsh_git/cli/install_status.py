"""install, uninstall and status."""

import click

from dsh_git import limits, setup
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.cli.push_fetch import say_forecast
from dsh_git.cli.track_changes import describe_gap
from dsh_git.messages import _, ngettext
from dsh_git.terminal import one_line, short

_MOST_IDS = 5


def _say_hooks(hooks: list[setup.HookHealth]) -> None:
    if active := [health.hook for health in hooks if health.active]:
        say(_("Git hooks: {hooks} active", hooks=", ".join(active)))
    for health in hooks:
        if not health.advice:
            continue
        text = (
            _("Git hook {hook} is active, but {advice}")
            if health.active
            else _("Git hook {hook} is NOT active: {advice}")
        )
        say(text.format(hook=health.hook, advice=health.advice))


def _say_automatic(remote: str | None) -> None:
    text = _("Automatic sharing: ON. Each `git push` to {remote} publishes the sessions behind its commits.")
    say(text.format(remote=remote or "origin"))


@options.command("install", "", "--auto", "--no-host")
@click.option("--no-host", is_flag=True, help="Leave DSH alone. `git dsh track` still works.")
@click.option(
    "--auto/--no-auto",
    "automatic",
    default=None,
    help="Have `git push` share the turns behind the pushed commits.",
)
@options.dry_run
def install_command(no_host: bool, automatic: bool | None, dry_run: bool) -> int:
    """Set up Git hooks, session fetching and tracking.

    Writes only inside .git and DSH's home, never into the worktree. It can be repeated.
    Exits with 1 if a hook could not be made active, and says what to add where.
    """
    plan = setup.InstallPlan(options.project(), with_host=not no_host, automatic=automatic)
    done = options.carry_out(plan, dry_run=dry_run)
    output.document(done)
    if dry_run:
        with_host = _("Would install Git hooks, a fetch refspec and the plugin in {home}.", home=done.host)
        say(with_host if done.host else _("Would install Git hooks and a fetch refspec."))
        return 0
    _say_hooks(done.hooks)
    say(
        _("Sessions: `git pull` fetches them from {remote}", remote=done.remote)
        if done.remote
        else _("Sessions: no remote yet")
    )
    say(_("Tracking: on") if done.tracking else _("Tracking: turned off in .dsh-git.yaml"))
    if done.host:
        say(_("DSH plugin: installed in {home}", home=done.host))
    output.notices(done.notices)
    if done.host and done.automatic:
        output.hint(_("restart DSH if it is running; `git dsh save --never` keeps a session private"))
    elif done.host:
        output.hint(_("restart DSH if it is running; then `git dsh save` writes a session to commit"))
    if done.automatic:
        _say_automatic(done.remote)
    return int(not all(health.active for health in done.hooks))


@options.command("uninstall", "")
@options.dry_run
def uninstall_command(dry_run: bool) -> None:
    """Put back what install changed, and keep all data.

    The DSH plugin stays until the last repository that uses it is uninstalled.
    """
    done = options.carry_out(setup.UninstallPlan(options.project()), dry_run=dry_run)
    output.document(done)
    what = (
        _("dsh-git's Git hooks and settings, and the DSH plugin")
        if done.plugin_removed
        else _("dsh-git's Git hooks and settings")
    )
    text = (
        _("Would remove {what}. Exports, refs and journals stay.")
        if dry_run
        else _("Removed {what}. Exports, refs and journals stay.")
    )
    say(text.format(what=what))


def _count_and_ids(ids: list[str]) -> str:
    if not ids:
        return _("none")
    shown = [short(session_id) for session_id in ids[:_MOST_IDS]]
    if len(ids) > _MOST_IDS:
        shown.append("...")
    return f"{len(ids)} ({', '.join(shown)})"


@options.command("status", "")
def status_command() -> None:
    """Show what is waiting, what is wrong, and what to run next."""
    status = setup.status(options.project())
    output.document(status)
    say(_("Unsaved sessions: {sessions}", sessions=_count_and_ids(status.unsaved)))
    say(_("New exports: {sessions}", sessions=_count_and_ids(status.new_exports)))
    say(
        _(
            "Not pushed to {remote}: {sessions}",
            remote=status.remote,
            sessions=_count_and_ids(status.unpushed),
        )
    )
    if status.automatic:
        _say_automatic(status.remote)
        say_forecast(status.next_push)
    else:
        say(_("Automatic sharing: off"))
    _say_installation(status)
    _say_unfinished(status)
    gaps = [f"{short(gap.session)} {describe_gap(gap)}" for gap in status.gaps]
    output.listing(_("Gaps in tracking:"), list(dict.fromkeys(reversed(gaps))), most=5)
    output.listing(_("Damaged or unreadable:"), status.damaged)
    if status.next:
        say(_("Next: {command}", command=status.next))


def _say_unfinished(status: setup.Status) -> None:
    if status.unfinished_rollback:
        session = short(status.unfinished_rollback)
        say(_("An interrupted rollback of {session} needs --continue or --abort.", session=session))
    for command in status.unfinished_rewinds:
        say(_("A rewind was interrupted. `{command}` finishes it.", command=one_line(command)))
    for clean_up in status.clean_ups:
        problems = [
            *(_("conflict: {path}", path=path) for path in clean_up.conflicts),
            *(_("uncertain: {path}", path=path) for path in clean_up.uncertain),
            *clean_up.failures,
        ]
        heading = _(
            "Clean-up of {session}: {state}", session=short(clean_up.session), state=_(clean_up.state)
        )
        output.listing(heading, problems or [_("interrupted")])


def _say_installation(status: setup.Status) -> None:
    if status.installed:
        _say_hooks(status.hooks)
    else:
        say(_("Git hooks: not installed"))
    running = ngettext(
        "installed, in {count} running DSH",
        "installed, in {count} running DSH processes",
        status.hosts_running,
    )
    say(_("DSH plugin: {state}", state=status.plugin_problem or running))
    tracked = ngettext("{count} session", "{count} sessions", status.tracked_sessions)
    say(
        _("Tracking: on, {sessions}", sessions=tracked)
        if status.tracking
        else _("Tracking: off, {sessions}", sessions=tracked)
    )
    if keys := ", ".join(status.settings_not_in_force):
        text = _("Changed during a session's call, so not in force until you run `git dsh install`: {keys}")
        say("  " + text.format(keys=keys))
    used = limits.describe(status.disk_use)
    limit = limits.describe(status.disk_limit)
    say(_("Private store: {used} of {limit}", used=used, limit=limit))
    if status.disk_use > status.disk_limit > 0:
        text = _("Over the limit. Tracking goes on. Only `gc --prune=now` frees what is under 30 days old.")
        say("  " + text)
