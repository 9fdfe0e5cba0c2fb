from types import SimpleNamespace

import psutil
import pytest

from dsh_git.host import web_process


@pytest.mark.parametrize(
    ("command", "is_host"),
    [
        ("dsh web", True),
        ("dsh.exe web", True),
        ("python.exe Scripts/DSH.EXE web", True),
        ("dsh.exe acp", False),
        ("git dsh web", False),
        ("git.exe dsh web", False),
    ],
)
def test_a_web_host_is_known_by_its_programs_name_on_any_system(tmp_path, monkeypatch, command, is_host):
    process = SimpleNamespace(cmdline=command.split, environ=lambda: {"DSH_HOME": str(tmp_path)})
    monkeypatch.setattr(psutil, "process_iter", lambda: [process])

    assert web_process.is_running(tmp_path) is is_host
