"""What the author asks of a save."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SaveOptions:
    """`saver` is the session that asked for the save, when a model did.

    Without `adds_events`, the last save is only brought up to date, as before a push. It then keeps any
    images and private files that it has.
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
