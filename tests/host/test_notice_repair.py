import errno
import os

from dsh_git import files
from dsh_git.host import LogStore, notice_repair
from tests.support.logs import Log


def test_a_log_that_cannot_be_rewritten_is_among_those_that_are_left(tmp_path, monkeypatch):
    def write_new(path, chunks, mode):
        raise OSError(errno.ENOSPC, "No space left on device")

    note = {"role": "user", "id": "n", "source": {"kind": "plugin:dsh-git"}, "content": []}
    log = Log(version=0).user("Hi").add("user/message", note, surfaceOp="append")
    os.utime(log.store(tmp_path), (1, 1))
    monkeypatch.setattr(files, "write_new", write_new)

    left = notice_repair.mend_store(LogStore(tmp_path))

    assert [stored.id for stored in left] == [log.id]
