"""Zstandard, from the standard library where it has it."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["frame", "zstd"]


def frame(data: bytes) -> bytes:
    """Compress data into one checksummed frame, as the host writes them."""
    option = zstd.CompressionParameter
    return zstd.compress(data, options={option.compression_level: 1, option.checksum_flag: 1})
