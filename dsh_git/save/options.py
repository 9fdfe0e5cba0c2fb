"""What the author asks of a save."""

from dataclasses import dataclass, field

from dsh_git.journal import PushedLines


@dataclass(frozen=True)
class SaveOptions:
    """The options of one save.

    `saver` is the session that asked for the save, when a model did. `last_turn` ends it early.

    Without `adds_events`, the last save is only brought up to date, as before a push. It then keeps any
    images and private files that it has. Nobody reads one that `is_automatic`, so it also withholds the
    files that Git does not track. Only one that `lifts_private_mark` takes a private session.
    """

    attachments: bool = False
    private_files: bool = False
    afresh: bool = False
    unseal: bool = False
    hide: tuple[str, ...] = field(default=(), repr=False)
    hide_turns: tuple[int, ...] = ()
    saver: str = ""
    with_journal: bool = True
    adds_events: bool = True
    last_turn: int | None = None
    is_automatic: bool = False
    lifts_private_mark: bool = False
    pushed_lines: tuple[PushedLines, ...] = ()

    @property
    def hides_more(self) -> bool:
        return bool(self.hide or self.hide_turns)
