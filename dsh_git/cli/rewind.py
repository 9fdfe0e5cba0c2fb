"""rewind."""

from dataclasses import replace

import click

from dsh_git import load
from dsh_git.cli import options, output, picking
from dsh_git.cli.output import say
from dsh_git.cli.plans import ask_about, hint_at_settling, keep_mine_option, say_plan, uncertain_option
from dsh_git.load import Rewind, RewindOptions
from dsh_git.messages import _
from dsh_git.rollback import Uncertain
from dsh_git.sessions import Scope


@options.command("rewind", "fix --to-turn 3", "fix --to-turn 3 --keep-changes")
@click.argument("name", required=False, metavar="[SESSION]")
@click.option(
    "--to-turn", "turn", type=click.IntRange(0), metavar="N", help="The last turn to keep, or 0 for none."
)
@click.option("--keep-changes", is_flag=True, help="Rewind the conversation alone, and leave the files.")
@click.option("--force", is_flag=True, help="Overwrite the lines that conflict. Copies are kept.")
@keep_mine_option
@uncertain_option
@options.dry_run
@options.yes
def rewind_command(
    name: str | None,
    turn: int | None,
    keep_changes: bool,
    force: bool,
    keep_mine: bool,
    uncertain: Uncertain | None,
    dry_run: bool,
    yes: bool,
) -> int:
    """Go back to the end of a turn, and try again from there.

    Rolls back the later turns' changes, and makes a new session that ends with turn N. The original stays.
    If the files cannot all be rolled back, nothing changes. `git dsh changes SESSION` lists the turns.
    """
    session = options.session(name or picking.session_id(), Scope.STORED)
    if turn is None:
        turn = picking.turn(session)
    settings = RewindOptions(
        turn=turn, keep_changes=keep_changes, force=force, uncertain=uncertain, keep_mine=keep_mine
    )
    plan = load.RewindPlan(session, settings)
    if yes or dry_run:
        planned = options.carry_out(plan, dry_run=dry_run)
        shown = planned
        _say_plan(shown)
    else:
        answers = ask_about(plan.preview.rollback) if plan.preview.rollback else {}
        if answers:
            plan = load.RewindPlan(session, replace(settings, answers=answers))
        shown = plan.preview
        _say_plan(shown)
        planned = plan.preview if plan.is_idle else options.confirm(plan, _("Go ahead?"))
    output.document(planned)
    if planned.id:
        text = (
            _("Made {session}, which ends with turn {turn}.")
            if turn
            else _("Made {session}, which has no turns.")
        )
        say(text.format(session=planned.id, turn=turn))
        output.listing(_("The next prompt was:"), planned.next_prompt.splitlines())
        output.notices(notice for notice in planned.notices if notice not in shown.notices)
        output.hint(_("open it in DSH to continue"))
    if planned.rollback and not planned.is_possible:
        say(_("Not rewound: the files cannot all be rolled back. Nothing was changed."))
        hint_at_settling(planned.rollback, is_forced=force)
        output.hint(_("--keep-changes rewinds the conversation alone"))
    return int(not planned.is_possible)


def _say_plan(planned: Rewind) -> None:
    text = _("Rewind {session} to turn {turn} of {last}.")
    session = output.titled(planned.source, planned.title)
    say(text.format(session=session, turn=planned.turn, last=planned.last_turn))
    if planned.rollback:
        say_plan(planned.rollback)
    else:
        say(_("The files stay as they are."))
    output.notices(planned.notices)
