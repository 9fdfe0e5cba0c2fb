"""Processes that a call left running."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import psutil

from dsh_git.journal.resources.base import Aftermath, CallFacts, Resource
from dsh_git.jsontext import Json
from dsh_git.messages import Reason
from dsh_git.system import Process, processes


@dataclass(frozen=True)
class StartedProcess(Resource):
    """A process that a call left running. Only its name is recorded: its arguments may hold a secret."""

    class Details(Resource.Details, frozen=True):
        pid: int = 0
        started: float = 0
        name: str = ""
        agent: str = ""

    KINDS = ("process",)

    details: Details

    @classmethod
    def note_start(cls, call: CallFacts) -> Json:
        return psutil.pids()

    @classmethod
    def find(cls, call: CallFacts, memo: Json) -> Sequence[Resource]:
        new_pids = set(psutil.pids()) - set(memo)
        own = processes.belonging_to(
            [call.agent], new_pids, call.root, command=call.script.text, mark=call.mark
        )
        found = []
        for process in own:
            details = cls.Details(
                pid=process.pid, started=process.started, name=process.name, agent=call.agent
            )
            found.append(cls("process", process.name, "started", "session_created", None, details))
        return found

    @property
    def process(self) -> Process:
        return Process(self.details.pid, self.details.started, self.name)

    @property
    def identity(self) -> Hashable:
        return self.type, self.name, self.details.pid

    def remarks(self) -> list[Reason]:
        return [Reason("pid", pid=self.details.pid)] if self.details.pid else []

    def present(self) -> Reason:
        if not self.details.pid:  # It ran on its author's machine.
            return super().present()
        return Reason("process-running" if self.process.find() else "process-exited")

    def undo(self, aftermath: Aftermath) -> None:
        aftermath.processes.append(self.process)
        aftermath.agents.add(self.details.agent)
