"""What tracking keeps between scans: running calls, Git's state, and the settings in force."""

from typing import Literal

from msgspec import Struct, field

from dsh_git import platforms
from dsh_git.config import TrackingSettings
from dsh_git.jsontext import Json
from dsh_git.store.records.journal_lines import ChangeRecord, Doubt, StateRecord
from dsh_git.system import Process

Effect = Literal["created", "modified", "deleted", "mode"]


# What a command may write beyond its claims: nothing, caches and build output, or anything.
Reach = Literal["nothing", "artifacts", "anything"]

# What a claim says that a program does at its paths.
Role = Literal[
    "names",  # It writes this very path, as `sed -i` or `>` does.
    "formats",  # It may change the layout of files there, as `black` does.
    "fixes",  # It may change their code, as `eslint --fix` does.
    "rewrites",  # It may write any file there, as `tar -x` or `patch` does.
    "manages",  # They are a package manager's own files.
    "restores",  # It may put a version that Git holds there, as `git checkout` does.
]

# Whether another session's call could have made a change, or names its path.
Rival = Literal["none", "possible", "claims"]


class Claim(Struct):
    """A command's word that it writes what this glob matches, or with `is_tree` what is below.

    `endings` narrow it.
    """

    pattern: str
    role: Role
    effects: list[Effect]
    is_tree: bool = False
    endings: list[str] = []
    is_copy: bool = False


class Claims(Struct):
    """What a command says that it writes. `reach` is what else it may. It runs `scripts`.

    One that `checks` has a test run, a build or a server among its programs.
    """

    writes: list[Claim] = []
    reach: Reach = "anything"
    scripts: list[str] = []
    installs: bool = False
    commits: bool = False
    applies_stash: bool = False
    checks: bool = False

    @property
    def restores(self) -> bool:
        """Tell whether it runs a Git command that puts Git's own versions in place."""
        return any(claim.role == "restores" for claim in self.writes)


class SeenChange(Struct):
    """A change that a scan found while a call ran, with the facts that could only be told then.

    One that `is_beyond_git` leads from Git's version to another, so no checkout had a part in it.
    """

    time: float
    change: ChangeRecord
    other_end: str | None = None
    modified_ns: int = 0
    changed_ns: int = 0
    is_contested: bool = False
    is_gits_version: bool = False
    is_layout_only: bool = False
    is_beyond_git: bool = False
    is_source_edit: bool = False
    is_artifact: bool = False
    rival: Rival = "none"
    rival_sessions: list[str] = []
    has_siblings: bool = False
    doubt: Doubt | None = None


class Activity(Struct):
    """A running call, or a background job that one left. It lasts as long as any of its `processes`.

    An edit tool writes only the paths in `named`, which holds their earlier states. `memos` has what
    each type of resource noted when the call began. `seen_changes` wait for its end, to be weighed again.
    `staged` has the contents, by path, that only the index held when it began. `at_risk` has the uncommitted
    files of each other worktree that it may remove, by that worktree's name.
    `namespace` is that of its processes, and `mark` the value of their call's variable.
    """

    session: str
    call: str
    turn: int
    tool: str
    processes: list[Process]
    is_job: bool = False
    named: dict[str, StateRecord] | None = None
    memos: list[Json] | None = None
    is_alive: bool = True
    command: str = ""
    claims: Claims = field(default_factory=Claims)
    sources: list[str] = []
    started_ns: int = 0
    seen_changes: list[SeenChange] = field(default_factory=list, name="sightings")
    staged: dict[str, str] = {}
    at_risk: dict[str, dict[str, str]] = {}
    mark: str = ""
    namespace: int = field(default_factory=platforms.process_namespace)


class GitState(Struct):
    """Git's state at the last scan.

    `own_base` is where HEAD stood before the commits that tracked calls have made since.
    `unsettled` lists the paths that an unfinished merge or rebase has written to.
    """

    head: str | None = None
    stash: str | None = None
    own_base: str | None = None
    unsettled: list[str] = []
    reflog_size: int = 0


class WorktreeMark(Struct):
    """A random mark, which tells a linked worktree from a later one of the same name."""

    mark: str


class SettingsRecord(Struct):
    """A worktree's tracking settings. `requested` is what the policy file asked for when last read."""

    in_force: TrackingSettings
    requested: TrackingSettings
    broken_by_session: bool = False
