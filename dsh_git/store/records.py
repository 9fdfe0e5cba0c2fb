"""The shape of everything that the store keeps. docs/formats.md says where each record lives."""

import time
from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType, field

from dsh_git import platforms
from dsh_git.config import TrackingSettings
from dsh_git.jsontext import Json, Object
from dsh_git.messages import Reason
from dsh_git.system import Process

Mode = Annotated[int, Meta(ge=0, le=0o7777)]


class StateRecord(NamedTuple):
    """A file state as it is stored. Only `journal.states` gives the fields their meaning."""

    kind: Literal["absent", "file", "link", "directory", "bulk", "unknown"]
    mode: Mode = 0
    content: str = ""
    size: int = 0


class ChangeRecord(Struct):
    path: str
    before: StateRecord
    after: StateRecord


class ResourceRecord(Struct):
    type: str
    name: str
    action: str
    owner: str
    change: ChangeRecord | None
    details: Object


class _JournalLine(Struct, kw_only=True):
    time: float = field(default_factory=time.time)


class BaselineLine(_JournalLine, tag="baseline"):
    version: int
    session: str
    worktree: str
    head: str | None
    files: int
    uncovered: dict[str, str]
    mark: str | UnsetType = UNSET  # The linked worktree's.


class WorktreeMark(Struct):
    mark: str


Doubt = Literal[
    "no-evidence",
    "overlap",
    "job",
    "killed",
    "only-copy",
    "tied-to-git",
    "unsettled",
    "stash",
    "came-back",
    "stash-gone",
]


class Parking(Struct, frozen=True):
    """The commit that holds work which Git took out of the worktree."""

    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    is_stash: bool


class CallLine(_JournalLine, tag="call"):
    """`head` is the commit that the changes were made on, and `sources` what they may be copies of.

    With `is_set_aside`, Git took this work out of the worktree and holds it, in a stash or on a branch.
    `parked_in` is then that stash's commit, or the branch's.
    With `is_guess`, the changes count as certain without proof.
    """

    turn: int
    call: str
    tool: str
    certain: bool
    resources: list[ResourceRecord]
    command: str = ""
    head: str | None = None
    sources: list[str] = []
    doubt: Doubt = "no-evidence"
    is_set_aside: bool = False
    is_guess: bool = False
    parked_in: Parking | UnsetType = UNSET


class VerdictLine(_JournalLine, tag="verdict"):
    """Whose some earlier changes turned out to be. Each is named by its line's time and its path.

    `guessed` are those of its `own` that have no proof. At those `kept`, a person has settled a conflict in
    favour of the file. It `withdraws` the line of that time, whose rollback was undone.
    """

    own: list[tuple[float, str]]
    others: list[tuple[float, str]]
    by_person: bool = False
    guessed: list[tuple[float, str]] = []
    kept: list[tuple[float, str]] = []
    withdraws: float | None = None


class HeadLine(_JournalLine, tag="head", rename={"start": "from", "end": "to"}):
    turn: int
    start: str
    end: str


class GapLine(_JournalLine, tag="gap"):
    turn: int
    tool: str
    reason: Reason


class RollbackLine(_JournalLine, tag="rollback"):
    undone: list[str]
    redone: list[str]


JournalLine = BaselineLine | CallLine | VerdictLine | HeadLine | GapLine | RollbackLine


class PendingLine(Struct):
    """A line that the database holds until the session's journal does."""

    session: str
    line: JournalLine


Effect = Literal["created", "modified", "deleted", "mode"]
Reach = Literal["nothing", "artifacts", "anything"]
Role = Literal["names", "formats", "fixes", "rewrites", "manages", "restores"]
Rival = Literal["none", "possible", "claims"]


class Claim(Struct):
    """A command writes what this glob matches, or with `is_tree` what is below. `endings` narrow it."""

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
        """Whether it runs a Git command that puts Git's own versions in place."""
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
    """`own_base` is where HEAD stood before the commits that tracked calls have made since.

    `unsettled` lists the paths that an unfinished merge or rebase has written to.
    """

    head: str | None = None
    stash: str | None = None
    own_base: str | None = None
    unsettled: list[str] = []
    reflog_size: int = 0


Operation = Literal["rollback", "apply", "undo", "recover"]
Phase = Literal["running", "aborting", "done", "aborted", "undone"]


class IntentRecord(Struct):
    """`entries` lists, by path, the journal entries that this undoes or, for an `undo`, brings back.

    `overwritten` has the paths at which it replaced someone else's work. `answered_at` is the time of the
    verdict with the answers that it follows. One that `is_partial` leaves something unsettled.
    The intents that one command made in several worktrees share a `group`. It ran in the one `asked_in`.
    """

    session: str
    kind: Operation
    steps: list[ChangeRecord]
    entries: dict[str, list[str]]
    reverses: Annotated[str, Meta(pattern=r"^\d+\Z")] | None
    overwrites: bool
    phase: Phase
    command: str = ""
    time: float = 0.0
    overwritten: list[str] | UnsetType = UNSET  # An unset field leaves a vouched record's digest as it was.
    answered_at: float | UnsetType = UNSET
    is_partial: bool | UnsetType = UNSET
    group: str | UnsetType = UNSET
    asked_in: str | UnsetType = UNSET


class KeptCopies(Struct):
    """What a purged session had overwritten or removed, and no rollback has brought back.

    `changes` are of the main worktree, and `linked` has those of the others, by name.
    """

    session: str
    changes: list[ChangeRecord]
    linked: dict[str, list[ChangeRecord]] = {}


RemovalState = Literal[
    "active",
    "delete_requested",
    "rolling_back",
    "rollback_verified",
    "rollback_failed",
    "session_deleted",
    "complete",
    "restoring",
]


class Removal(Struct):
    """`folders` maps each log's id to its folder in the host's store, the conversation first.

    What the session did before `settled_until` was dealt with by an earlier run that completed.
    """

    session: str
    title: str
    cwd: str
    folders: dict[str, str]
    time: float
    purge: bool = False
    keep_changes: bool = False
    committed: bool = False
    force: bool = False
    state: RemovalState = "active"
    logs: Literal["in_store", "in_trash", "destroyed"] = "in_store"
    conflicts: list[str] = []
    failures: list[Reason] = []
    uncertain: list[str] = []
    settled_until: float = 0.0  # With a whole 0, the record would read back with another digest.
    was_archived: bool | UnsetType = UNSET

    @property
    def command(self) -> Literal["restore", "purge", "delete"]:
        """The one that carries it on."""
        return "restore" if self.state == "restoring" else "purge" if self.purge else "delete"


class SaveNote(Struct):
    """What this clone notes when it saves a session. The save itself is the record of what is hidden.

    | Field | Holds |
    |---|---|
    | `blob` | The export that was written |
    | `seen` | Other versions of its file, whose edits that save has taken in |
    | `lengths` | How many events each of the host's logs had |
    | `rules`, `private_files` | All of them, including those that the export cannot name |
    | `is_taken_out` | That its author removed an export which 0.2.0 had committed for them |
    | `originals` | The commit of each session that this one was copied from |
    | `quiet`, `sought` | What spares the next save from scanning the same events, as in `exports.Quiet` |
    | `digest`, `journal_digest` | What tells that a save which is sealed for others alone is unchanged |
    """

    blob: str = ""
    seen: list[str] = []
    lengths: dict[str, int] = {}
    recipients: list[str] = []
    rules: list[tuple[str, str]] = []
    private_files: list[str] = []
    has_private_files: bool = False
    is_taken_out: bool = False
    originals: dict[str, str] = {}
    quiet: list[str] = []
    sought: str = ""
    digest: str = ""
    journal_digest: str = ""


class RewindRecord(Struct):
    """A rewind that has begun. The new session's id is fixed first, so that finishing it makes only one."""

    session: str
    turn: int
    keep_changes: bool
    new_session: str
    force: bool = False
    may_leave_changes: bool = False

    @property
    def command(self) -> str:
        flags = " --keep-changes" * self.keep_changes + " --force" * self.force
        return f"git dsh rewind {self.session} --to-turn {self.turn}{flags}"


class Automatic(Struct):
    """That this person has run `install --auto`."""


class CutShort(Struct):
    """The sessions that an automatic push could not share whole. Every later push tries them again."""

    sessions: list[str]


class Marks(Struct):
    """What its author has decided about a session. With no `is_private`, its original's mark counts."""

    is_private: bool | None = None
    turns_before_rewind: int | None = None
    known_retraction: str = ""  # Of its original, when it was loaded or its owner was last told.


class FloorRecord(Struct):
    """All that a session's last save on this machine hid, in whichever clone. Only its author lowers it.

    `record` stands without an export, and `turns` counts those that were saved.
    """

    record: Object = {}
    private_files: list[str] = []
    turns: int = 0


class Recipients(Struct):
    """The public keys that this person has agreed to seal for."""

    keys: list[str]


class Notice(Struct):
    """What a session's model is to be told when the session goes on."""

    text: str


class Uncommitted(Struct):
    """For each path, the saved sessions whose change to it may not be committed yet."""

    paths: dict[str, list[str]]


class LogSummary(Struct):
    """What a list shows of a log. `stamp` is the size and time that the log had when it was read."""

    stamp: tuple[int, float]
    title: str = ""
    events: int = 0
    problem: Reason | None = None
    turns: int = 0


class Titles(Struct):
    rules: str
    sessions: dict[str, LogSummary]


class FingerprintKey(Struct):
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class KnownRepository(Struct):
    root: str


class InstallRecord(Struct):
    """Its presence says that `install` was run."""


class SettingsRecord(Struct):
    """`requested` is what the policy file asked for when it was last read."""

    in_force: TrackingSettings
    requested: TrackingSettings
    broken_by_session: bool = False


class Voucher(Struct):
    digests: list[str]


class Registration(Struct):
    """`inode` is its Git directory's, by which a repository is known again after a move."""

    root: str
    inode: int = 0
    former_roots: list[str] = []


class SeenEvents(Struct):
    """How much of a session this machine has loaded, or held before it was deleted."""

    events: int


class PluginGap(Struct):
    """A call that the plugin could not have tracked, because the worker failed."""

    session: str
    tool: str
    reason: Reason
    cwd: str = ""
    turn: int | None = None


class PluginSettings(Struct, rename="camel"):
    command: list[str]
    tools: list[Object]
    made_patch_file: bool
    silence_ms: int = 15_000
    tool_silence_ms: int = 120_000
    rest_ms: int = 60_000


class PrivateKey(Struct):
    private: Annotated[bytes, Meta(min_length=32, max_length=32)]
