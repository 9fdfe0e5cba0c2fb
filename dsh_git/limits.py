"""Fixed limits on untrusted input. docs/formats.md lists them."""

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

EXPORT_BYTES = GIB
LOG_BYTES = GIB
EVENT_BYTES = 64 * MIB
SHARED_JOURNAL_BYTES = 64 * MIB
FORGE_FILE_BYTES = 100 * MIB
POLICY_BYTES = MIB
NESTING = 128
BASE64_DEPTH = 8
TEAM_MATCH_BYTES = 4 * KIB


def describe(size: int) -> str:
    """Word a number of bytes, as `1.5 MiB`."""
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size / unit:.1f}".removesuffix(".0") + f" {name}"
    return f"{size} B"
