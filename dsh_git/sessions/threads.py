"""Which exports continue which. A thread is a session and all that were loaded from it and continued."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dsh_git.exports import Summary


@dataclass
class ThreadPosition:
    """A session's place in its thread.

    It `has_split` if work went on from it in two ways: in two continuations, or in one and in itself.
    `is_copy` says that it continues another, and has no turn of its own. It `is_outgrown` if a
    continuation has all its turns.
    """

    continues: str = ""
    continued_by: list[str] = field(default_factory=list)
    has_split: bool = False
    is_copy: bool = False
    is_outgrown: bool = False

    @property
    def is_superseded(self) -> bool:
        """Tell whether another export has all that this one has."""
        return self.is_copy or self.is_outgrown


def links(summaries: Mapping[str, Summary]) -> dict[str, ThreadPosition]:
    """Return each of these sessions' place in its thread."""
    found = {session_id: ThreadPosition(summary.continues) for session_id, summary in summaries.items()}
    for session_id, summary in summaries.items():
        parent = summaries.get(summary.continues)
        if parent is None or parent is summary:
            continue
        # Where an export does not count its turns, or those that it inherited, neither replaces the other.
        inherited = summary.inherited_turns if parent.turns else None
        if inherited is not None and summary.turns <= inherited:
            found[session_id].is_copy = True
            continue
        parent_position = found[summary.continues]
        parent_position.continued_by.append(session_id)
        if len(parent_position.continued_by) > 1:
            parent_position.has_split = True
        if inherited is None:
            continue
        if inherited >= parent.turns:
            parent_position.is_outgrown = True
        else:
            parent_position.has_split = True
    return found
