"""What is installed, what the plugin reads and writes, and vouchers."""

from msgspec import Struct

from dsh_git.jsontext import Object
from dsh_git.messages import Reason


class InstallRecord(Struct):
    """The sign that `install` was run."""


class Registration(Struct):
    """A repository that the worker tracks.

    `inode` is its Git directory's, by which a repository is known again after a move.
    """

    root: str
    inode: int = 0
    former_roots: list[str] = []


class KnownRepository(Struct):
    root: str


class PluginSettings(Struct, rename="camel"):
    command: list[str]
    tools: list[Object]
    made_patch_file: bool
    silence_ms: int = 15_000
    tool_silence_ms: int = 120_000
    rest_ms: int = 60_000


class PluginGap(Struct):
    """A call that the plugin could not have tracked, because the worker failed."""

    session: str
    tool: str
    reason: Reason
    cwd: str = ""
    turn: int | None = None


class Voucher(Struct):
    """The digests of what our own commands wrote in one place."""

    digests: list[str]
