"""Where Windows differs: a file's ctime is when it was made, and its name alone makes it executable."""

import os
import time
from types import SimpleNamespace

import pytest

from dsh_git import platforms
from dsh_git.rollback import uncertainty


def test_an_edit_in_a_new_ignored_folder_is_seen_by_its_mtime_alone(tmp_path):
    (tmp_path / "out").mkdir()
    file = tmp_path / "out/notes"
    file.write_bytes(b"mine")
    call_ended = time.time() + 0.5
    os.utime(file, (call_ended + 0.1, call_ended + 0.1))
    time.sleep(0.7)

    assert not uncertainty._holds_only_files_from(file.parent, 0, call_ended)


@pytest.mark.parametrize(
    ("system", "ctime", "expected"),
    [("linux", 15, False), ("linux", 25, True), ("win32", 5, False), ("win32", 15, True)],
)
def test_a_moved_file_may_keep_the_time_at_which_the_session_made_it(monkeypatch, system, ctime, expected):
    monkeypatch.setattr(platforms, "SYSTEM", system)
    status = SimpleNamespace(st_ctime=ctime)

    fits = uncertainty._may_have_been_moved(status, has_same_name=False, session_began=10, recorded_at=20)

    assert fits == expected


@pytest.mark.parametrize(
    ("system", "path", "mode", "expected"),
    [("linux", "run.sh", 0o755, 0o755), ("win32", "run.sh", 0o755, 0o644), ("win32", "a.BAT", 0o644, 0o755)],
)
def test_a_teammates_file_is_planned_with_the_mode_that_it_will_have_here(system, path, mode, expected):
    assert platforms.mode_once_written(path, mode, system) == expected
