"""One tool call, as a front reports it."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import files
from dsh_git.shell import Script
from dsh_git.store.records import Activity
from dsh_git.system import processes


@dataclass(frozen=True)
class Call:
    """One tool call. `session` owns the journal, and `agent` is that session or one of its subagents.

    A call with a `path` writes only there. Any other may write anywhere.
    """

    session: str
    agent: str
    id: str
    turn: int
    tool: str
    cwd: Path
    path: Path | None = None
    script: Script = field(default=Script(), repr=False)
    host_environment: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def mark(self) -> str:
        """Return the value of the variable that this call's processes carry. The plugin spells it too."""
        return f"{self.agent} {self.id}"

    def key(self, kind: str = "call") -> str:
        """Return the key of its activity in the store, or with "job" that of the job which it left."""
        return f"{kind}:{files.name_for(self.mark)}"

    def as_activity(self) -> Activity:
        return Activity(
            session=self.session,
            call=self.id,
            turn=self.turn,
            tool=self.tool,
            processes=[processes.current()],
            started_ns=time.time_ns(),
            mark=self.mark,
        )
