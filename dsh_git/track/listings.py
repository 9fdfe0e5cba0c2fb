"""What the last scan saw in one directory."""

import os
from typing import NamedTuple

from dsh_git.journal import State, states
from dsh_git.store import Database
from dsh_git.track import signatures


class SeenFile(NamedTuple):
    """One entry. `facts` is a hash of its stat data, or None where that cannot vouch for the state."""

    state: State
    inode: int | None = None
    facts: int | None = None

    def is_vouched_by(self, status: os.stat_result) -> bool:
        """Tell whether this stat data shows that the entry is still in its state."""
        return (self.inode, self.facts) == (status.st_ino, facts_of(status))


Listing = dict[str, SeenFile]
NOTHING_SEEN = SeenFile(states.ABSENT)


def facts_of(status: os.stat_result) -> int:
    return hash(signatures.FACTS(status))


def read(database: Database, directory: str) -> Listing | None:
    """Return a directory's listing, or None if no scan covers it."""
    if (record := database.listing(directory)) is None:
        return None
    listing = {}
    for name, (state, stamp) in record.items():
        inode, _, facts = stamp.partition(":")
        listing[name] = SeenFile(states.from_record(state), int(inode), int(facts) if facts else None)
    return listing


def write(database: Database, directory: str, listing: Listing, signature: bytes | None = None) -> None:
    record = {
        name: (states.to_record(seen.state), f"{seen.inode}:{'' if seen.facts is None else seen.facts}")
        for name, seen in listing.items()
    }
    database.set_listing(directory, record, signature)
