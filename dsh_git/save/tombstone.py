"""The mark of a retraction. In a tombstone it also has the record of the save that it replaced."""

import os

from dsh_git import jsontext, limits, refs
from dsh_git.errors import InvalidDataError
from dsh_git.git import Repository
from dsh_git.save import record
from dsh_git.save.record import Record


def retraction_mark(replaced: Record | None) -> bytes:
    """Return a mark that no other retraction has, with any record that it is to keep."""
    first_line = b"dsh-git retraction, version 1, %b\n" % os.urandom(8).hex().encode()
    return first_line + (jsontext.dump(replaced.fields()) + b"\n" if replaced else b"")


def record_in(repo: Repository, tip: refs.Save) -> Record:
    """Return what a tombstone says was hidden. Before 0.3.0 it said nothing."""
    assert tip.retraction is not None
    if repo.blob_sizes([tip.retraction]).get(tip.retraction, 0) > limits.POLICY_BYTES:
        raise InvalidDataError("record-malformed")
    text = repo.read_objects([tip.retraction]).get(tip.retraction, b"").partition(b"\n")[2]
    try:
        return record.parse(jsontext.parse(text)) if text.strip() else Record()
    except ValueError:
        raise InvalidDataError("record-malformed") from None
