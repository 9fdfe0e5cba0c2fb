"""The shape of everything that the store keeps. docs/formats.md says where each record lives."""

from dsh_git.store.records.cached import FingerprintKey, LogSummary, Titles
from dsh_git.store.records.installation import (
    InstallRecord,
    KnownRepository,
    PluginGap,
    PluginSettings,
    Registration,
    Voucher,
)
from dsh_git.store.records.journal_lines import (
    BaselineLine,
    CallLine,
    ChangeRecord,
    Doubt,
    GapLine,
    HeadLine,
    JournalLine,
    Mode,
    Parking,
    PendingLine,
    ResourceRecord,
    RollbackLine,
    StateRecord,
    VerdictLine,
)
from dsh_git.store.records.sharing import (
    Automatic,
    CutShort,
    FloorRecord,
    Marks,
    PrivateKey,
    Recipients,
    SaveNote,
    SeenEvents,
    Uncommitted,
)
from dsh_git.store.records.tracking import (
    Activity,
    Claim,
    Claims,
    Effect,
    GitState,
    Reach,
    Rival,
    Role,
    SeenChange,
    SettingsRecord,
    WorktreeMark,
)
from dsh_git.store.records.undoing import (
    IntentRecord,
    KeptCopies,
    Notice,
    Operation,
    Phase,
    Removal,
    RemovalState,
    RewindRecord,
)
