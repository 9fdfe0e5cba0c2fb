"""load."""

from contextlib import suppress
from pathlib import Path

import click

from dsh_git import host, load, outcomes, sessions, sync
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.errors import DshGitError, UsageError
from dsh_git.messages import _, ngettext
from dsh_git.sessions import Catalog, Scope, Session


@options.command("load", "", '"login bug"', "feature")
@click.argument("names", nargs=-1, metavar="[EXPORT...]")
@click.option(
    "--all", "everything", is_flag=True, help=f"Load every new export, not only the newest {load.AT_ONCE}."
)
@click.option("--to-turn", type=click.IntRange(1), metavar="N", help="Load the conversation up to turn N.")
@click.option(
    "--format",
    "log_format",
    type=click.Choice(["0", "3", "4"]),
    help="The log format that your DSH writes, if that cannot be told.",
)
@click.option("--force", is_flag=True, help="Keep the export's own format, as after upgrading DSH to it.")
@options.dry_run
def load_command(
    names: tuple[str, ...],
    everything: bool,
    to_turn: int | None,
    log_format: str | None,
    force: bool,
    dry_run: bool,
) -> int:
    """Import exports as new DSH sessions.

    A loaded session runs in this clone, with your permissions and your model. With no EXPORT, it fetches
    first, and takes those that are new to this machine or have grown. A named one gives a fresh copy.
    EXPORT may also be one of DSH's own log files, or a branch or A..B for the newest session behind it.
    """
    if names and everything:
        raise UsageError("exports-or-all")
    if to_turn and len(names) != 1:
        raise UsageError("to-turn-needs-one-export")
    catalog = options.catalog()
    if not (names or dry_run):
        output.notices(sync.fetch_if_possible(catalog.project))
    settings = load.LoadOptions(
        log_format=int(log_format) if log_format else None, to_turn=to_turn, keeps_format=force
    )

    def load_one(name: str) -> load.Loaded:
        if host.store.is_log_file(Path(name)):
            return options.carry_out(load.LoadLogPlan(catalog.project, Path(name), settings), dry_run=dry_run)
        session = _session_named(catalog, name, fetches=not dry_run)
        return options.carry_out(load.LoadPlan(session, settings), dry_run=dry_run)

    if names:
        remaining = 0
        done = outcomes.each(names, load_one)
    else:
        plans, remaining = load.plan_new(catalog, settings, everything=everything)
        done = outcomes.each(
            plans, lambda plan: options.carry_out(plan, dry_run=dry_run), lambda plan: plan.label
        )
    status = output.outcomes(done, lambda loaded: _say_loaded(loaded, dry_run=dry_run), remaining=remaining)
    if remaining:
        more = ngettext("{count} more export", "{count} more exports", remaining)
        say(_("{more} to load: run it again, or with --all.", more=more))
    if not done:
        say(_("Nothing new to load."))
        if catalog.exports:
            output.hint(_("name an export for a fresh copy; see `git dsh list`"))
    elif not dry_run and any(outcome.result for outcome in done):
        output.hint(_("open it in DSH to continue; it runs with your own permissions"))
        if not catalog.project.store.is_installed():
            output.hint(_("run `git dsh install` first, or your own turns cannot be rolled back"))
    if dry_run and not names:
        output.hint(_("-n does not fetch; `git dsh fetch` brings what is new on the remote"))
    return status


def _session_named(catalog: Catalog, name: str, *, fetches: bool) -> Session:
    """Return the session that a range, a branch or an export's name stands for."""
    if session := _newest_behind(catalog, name, fetches=fetches):
        return session
    if fetches:
        return load.resolve_or_fetch(catalog, name)
    return sessions.resolve(catalog, name, Scope.EXPORTED)


def _newest_behind(catalog: Catalog, name: str, *, fetches: bool) -> Session | None:
    """Return the newest session behind a range or a branch. A branch's name may also be part of a title."""
    from dsh_git import review

    repo = catalog.project.repo
    in_range = review.ranges.of_range(repo, name)
    commits = in_range or review.ranges.of_branch(repo, name)
    if commits is None or catalog.session(name).export:
        return None
    if fetches:
        output.notices(sync.fetch_if_possible(catalog.project))
        catalog.forget_exports()
    found = review.newest_behind(catalog, commits.commits)
    output.notices(catalog.passed_over)
    if found:
        return found
    if not in_range:
        with suppress(sessions.NoMatchError):
            return sessions.resolve(catalog, name, Scope.EXPORTED)
    raise DshGitError("no-session-behind", range=name)


def _say_loaded(loaded: load.Loaded, *, dry_run: bool) -> None:
    text = _("Would load {session}\n  in {cwd}") if dry_run else _("Loaded {session}\n  as {copy} in {cwd}")
    say(text.format(session=output.titled(loaded.source, loaded.title), copy=loaded.id, cwd=loaded.cwd))
    output.notices(loaded.notices)
