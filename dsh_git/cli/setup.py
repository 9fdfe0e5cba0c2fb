"""install, uninstall and status."""

import click

from dsh_git import limits
from dsh_git.actions import install, status
from dsh_git.cli import options, output
from dsh_git.cli.output import count, say, short
from dsh_git.gates.hooks import Health


def _say_hooks(hooks: list[Health]) -> None:
    if active := [one.hook for one in hooks if one.active]:
        say(f"Git hooks: {', '.join(active)} active")
    for one in hooks:
        if one.advice:
            say(f"Git hook {one.hook} is {'active, but' if one.active else 'NOT active:'} {one.advice}")


@options.command("install", "", "--no-host")
@click.option("--no-host", is_flag=True, help="Leave DSH alone. `git dsh track` still works.")
@options.dry_run
def install_command(no_host: bool, dry_run: bool) -> int:
    """Set up Git hooks, session fetching and tracking.

    Writes only inside .git and DSH's home, never into the worktree. It can be repeated.
    Exits with 1 if a hook could not be made active, and says what to add where.
    """
    done = install.install(options.project(), with_host=not no_host, dry_run=dry_run)
    output.document(done)
    if dry_run:
        say(
            "Would install Git hooks, "
            f"a fetch refspec{f' and the plugin in {done.host}' if done.host else ''}."
        )
        return 0
    _say_hooks(done.hooks)
    say(f"Sessions: `git pull` fetches them from {done.remote}" if done.remote else "Sessions: no remote yet")
    say(f"Tracking: {'on' if done.tracking else 'turned off in .dsh-git.yaml'}")
    if done.host:
        say(f"DSH plugin: mounted in {done.host}")
        output.hint("restart DSH if it is running; then `git dsh save` shares a session")
    return int(not all(one.active for one in done.hooks))


@options.command("uninstall", "")
@options.dry_run
def uninstall_command(dry_run: bool) -> None:
    """Put back what install changed, and keep all data.

    The DSH plugin stays until the last repository that uses it is uninstalled.
    """
    took_plugin = install.uninstall(options.project(), dry_run=dry_run)
    output.document({"plugin_removed": took_plugin})
    what = f"Git hooks and settings{', and the DSH plugin' if took_plugin else ''}"
    say(f"{'Would remove' if dry_run else 'Removed'} dsh-git's {what}. Exports, refs and journals stay.")


def _names(ids: list[str]) -> str:
    return (
        f"{len(ids)} ({', '.join(map(short, ids[:5]))}{', ...' if len(ids) > 5 else ''})" if ids else "none"
    )


@options.command("status", "")
def status_command() -> None:
    """Show what is waiting, what is wrong, and what to run next."""
    found = status.status(options.project())
    output.document(found)
    say(f"Unsaved sessions: {_names(found.unsaved)}")
    say(f"New exports: {_names(found.new_exports)}")
    say(f"Not pushed to {found.remote}: {_names(found.unpushed)}")
    if found.installed:
        _say_hooks(found.hooks)
    else:
        say("Git hooks: not installed")
    say(
        f"DSH plugin: {found.plugin_problem or 'installed, in ' + count(found.hosts_running, 'running host')}"
    )
    say(f"Tracking: {'on' if found.tracking else 'off'}, {count(found.tracked_sessions, 'session')}")
    say(f"Private store: {limits.describe(found.disk_use)} of {limits.describe(found.disk_limit)}")
    if found.unfinished_rollback:
        say(f"An interrupted rollback of {found.unfinished_rollback} needs --continue or --abort.")
    for one in found.clean_ups:
        problems = [*(f"conflict: {path}" for path in one["conflicts"]), *one["failures"]]
        output.listing(f"Clean-up of {one['session']}: {one['state']}", problems or ["interrupted"])
    gaps = [
        f"{short(gap['session'])} turn {gap['turn']}, {gap['tool']}: {gap['reason']}" for gap in found.gaps
    ]
    output.listing("Gaps in tracking:", list(dict.fromkeys(reversed(gaps))), most=5)
    output.listing("Damaged or unreadable:", found.damaged)
    if found.next:
        say(f"Next: {found.next}")
