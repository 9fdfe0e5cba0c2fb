"""What this machine remembers of all that a session's saves have hidden.

A ref can be lost, replaced by a teammate or not fetched yet. The floor is in DSH's home, beside the logs
that its places point into, so every clone here has it. Like a record, it holds no hidden text.
"""

from dataclasses import dataclass, field

from dsh_git import store
from dsh_git.save import record
from dsh_git.save.record import Record
from dsh_git.sessions import Session


@dataclass(frozen=True)
class Floor:
    """What the session's last save on this machine hid.

    `turns` counts those that were last saved. It is 0 if nothing was saved here.
    `lost_originals` had hidden texts that can no longer be read, and its author has been asked about those.
    """

    record: Record = field(default_factory=Record)
    private_files: list[str] = field(default_factory=list)
    turns: int = 0
    lost_originals: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, session: Session) -> "Floor":
        stored = session.project.home.floor(session.id).read()
        if not stored:
            return cls()
        return cls(
            record=record.parse(stored.record),
            private_files=stored.private_files,
            turns=stored.turns,
            lost_originals=stored.lost_originals,
        )

    def write(self, session: Session) -> None:
        stored = store.records.FloorRecord(
            record=self.record.fields(),
            private_files=self.private_files,
            turns=self.turns,
            lost_originals=self.lost_originals,
        )
        with store.unless_sandboxed():
            session.project.home.floor(session.id).write(stored)
