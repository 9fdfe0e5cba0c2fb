"""Hearing a command's output on its way."""

import os
import select
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dsh_git import platforms

_KEPT = 256 * 1024


@contextmanager
def overheard(target: int) -> Iterator[tuple[int, bytearray]]:
    """Yield a descriptor that leads to `target`, and the last of what has gone through it.

    A terminal is handed over as it is, since programs behave differently without one.
    """
    heard = bytearray()
    if os.isatty(target) or not platforms.CAN_POLL_PIPES:
        yield target, heard
        return
    source, sink = os.pipe()
    has_ended = threading.Event()
    thread = threading.Thread(target=_copy, args=(source, target, heard, has_ended))
    thread.start()
    try:
        yield sink, heard
    finally:
        has_ended.set()
        os.close(sink)
        thread.join()


def _copy(source: int, target: int, heard: bytearray, has_ended: threading.Event) -> None:
    """Pass on what comes through the pipe, and keep its end in `heard`, until the command has ended."""
    with suppress(OSError), open(source, "rb", buffering=0) as pipe, open(target, "wb", closefd=False) as out:
        reads_left = 16  # After the command's end, which is more than a pipe holds.
        while reads_left:
            is_last = has_ended.is_set()
            if select.select([pipe], [], [], 0.02)[0]:
                chunk = pipe.read(65536)
                if not chunk:
                    return
                out.write(chunk)
                out.flush()
                heard += chunk
                del heard[:-_KEPT]
                if is_last:
                    reads_left -= 1
            elif is_last:
                break
        # A background job still has the pipe, and would be killed by writing to it once we are gone.
        subprocess.Popen(
            ["cat"], stdin=pipe, stdout=target, stderr=subprocess.DEVNULL, start_new_session=True
        )
