import errno
import hashlib
import os
import tempfile

import pytest

from dsh_git.host import leftovers


def test_spilled_output_that_cannot_be_removed_is_an_error(tmp_path, monkeypatch):
    def unlink(path, **options):
        raise OSError(errno.EBUSY, "Device or resource busy")

    folder = tmp_path / "dsh-spill-x" / f"session-{hashlib.sha256(b's').hexdigest()[:12]}"
    folder.mkdir(parents=True)
    (folder / "out").write_bytes(b"text")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "unlink", unlink)

    with pytest.raises(OSError, match="busy"):
        leftovers.remove_spilled_output(["s"])
