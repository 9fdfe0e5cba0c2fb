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
        """Whether another export has all that this one has."""
        return self.is_copy or self.is_outgrown


def links(summaries: Mapping[str, Summary]) -> dict[str, ThreadPosition]:
    found = {session_id: ThreadPosition(summary.continues) for session_id, summary in summaries.items()}
    for session_id, summary in summaries.items():
        if (parent := summaries.get(summary.continues)) is None or parent is summary:
            continue
        # Where an export does not count its turns, or those that it inherited, neither replaces the other.
        inherited = summary.inherited_turns if parent.turns else None
        if inherited is not None and summary.turns <= inherited:
            found[session_id].is_copy = True
            continue
        link = found[summary.continues]
        link.continued_by.append(session_id)
        link.has_split |= len(link.continued_by) > 1
        if inherited is not None:
            link.is_outgrown |= inherited >= parent.turns
            link.has_split |= inherited < parent.turns
    return found
