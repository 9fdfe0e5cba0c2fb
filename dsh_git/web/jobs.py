"""Each action has one address. It shows the plan until that is confirmed, and from then on the result."""

import threading
from dataclasses import dataclass, field, replace

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.sessions import Catalog
from dsh_git.web import actions
from dsh_git.web.actions import ActionRow
from dsh_git.web.asks import Ask

_JOBS_KEPT = 100
_PLANS_KEPT = 8  # Of one job: each tab may show another.


@dataclass
class Job:
    """One action that was asked for: the plans that have been shown, and its `results` once it has run."""

    ask: Ask
    repository: str
    results: list[ActionRow] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    _plans: dict[str, list[ActionRow]] = field(default_factory=dict)

    def plan(self, catalog: Catalog) -> tuple[str, list[ActionRow]]:
        """Plan it as things stand now. Return the digest by which a confirmation names that, and its rows."""
        items = actions.for_ask(self.ask, catalog).plan()
        facts = [(item.name, item.fingerprint, bool(item.error)) for item in items]
        digest = files.name_for(ascii((sorted(self.ask.choices.items()), facts)))
        latest_plans = list(self._plans.items())[-_PLANS_KEPT:]
        self._plans = dict(latest_plans)
        self._plans[digest] = [replace(item, result=None) for item in items]
        return digest, items

    def choose(self, choices: dict[str, str]) -> None:
        """Take these choices. No plan that was made with others can be confirmed any more."""
        if choices != self.ask.choices:
            self.ask = replace(self.ask, choices=choices)
            self._plans = {}

    def shown(self, digest: str) -> list[ActionRow] | None:
        """Return the plan that was shown with this digest, if it can still be confirmed."""
        return self._plans.get(digest)


class Jobs:
    """The server's latest jobs, by the key in their address.

    Each form says how many had `finished` when it was shown, so two copies of a page ask for one job.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._done: set[str] = set()
        self.finished = 0

    def begin(self, ask: Ask, repository: str) -> str:
        """Return the key of the job for an ask. The job is made unless it exists, or has ever run."""
        identity = (repository, sorted(ask.fields.items()), sorted(ask.choices.items()))
        key = files.name_for(ascii(identity))
        with self._lock:
            if key not in self._done:
                self._jobs.setdefault(key, Job(ask, repository))
                if len(self._jobs) > _JOBS_KEPT:
                    oldest = next(iter(self._jobs))
                    del self._jobs[oldest]
        return key

    def get(self, key: str, repository: str) -> Job:
        job = self._jobs.get(key)
        if job is None or job.repository != repository:
            raise DshGitError("job-forgotten")
        return job

    def run(self, key: str, job: Job, shown: list[ActionRow], catalog: Catalog) -> None:
        action = actions.for_ask(job.ask, catalog)
        with self._lock:
            self._done.add(key)
            self.finished += 1
        job.results = action.run(shown)
