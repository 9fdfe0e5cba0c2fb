"""A rollback is killed, or runs out of disk, at each durable write in turn."""

import itertools
import shutil

import pytest

from tests.support.crashes import interrupt, unfinished_rollback
from tests.support.faults import FSYNC, REPLACE, SQLITE_COMMIT
from tests.support.running import KILLED

SCRIPT = """sed -i s/one/ONE/ app.py; rm -r dir link; mkdir link new; touch link/x new/y; ln -s app.py dir
chmod 600 mode; head -c 5000 /dev/zero > large"""


def prepare(repo):
    shutil.rmtree(repo.root)
    repo.root.mkdir()
    repo.git("init", "-q")
    repo.write(
        {"app.py": "one\n\n\ntwo\n", "dir/a": "a", "mode": "m", ".dsh-git.yaml": "max_file_size: 1 KiB\n"}
    )
    repo.write({".git/dsh/install.json": '{"version": 1}'})
    (repo.root / "link").symlink_to("mode")
    original = repo.tree()
    repo.agent("fix", SCRIPT)
    repo.write({"app.py": "ONE\n\n\ntwo, by hand\n"})
    return repo.tree(), original | {"app.py": ("0o100644", b"one\n\n\ntwo, by hand\n")}


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("settle", ["--continue", "--abort"])
def test_continue_and_abort_reach_the_exact_tree(repo, fault, settle):
    reached, settled = set(), 0
    for count in itertools.count(1):
        edited, rolled_back = prepare(repo)
        result = repo.dsh("rollback", "fix", "--yes", fault=(fault, count), status=None)
        if not result.broke_at:
            break
        reached.add(result.broke_at)
        assert result.status == KILLED or fault == "full"
        if unfinished_rollback(repo):
            settled += 1
            assert result.status != 0
            assert "interrupted" in repo.dsh("rollback", "fix", "--yes", status=3).err
            # Settling can be interrupted too.
            if repo.dsh("rollback", settle, fault=(fault, count // 2 + 1), status=None).status:
                repo.dsh("rollback", settle, status=None)
            assert repo.tree() == (edited if settle == "--abort" else rolled_back)
        else:
            assert repo.tree() in (edited, rolled_back)
        repo.dsh("rollback", "fix", "--yes")
        assert repo.tree() == rolled_back
        repo.dsh("rollback", "--undo", "--yes")
        assert repo.tree() == edited
    assert result.status == 0 and repo.tree() == rolled_back
    assert count > 25 and settled and reached >= {FSYNC, REPLACE, SQLITE_COMMIT}


def test_an_edit_made_after_the_crash_is_never_overwritten(repo):
    interrupt(
        repo,
        "rollback",
        "fix",
        "--yes",
        leaving=lambda: unfinished_rollback(repo),
        reset=lambda: prepare(repo),
    )
    repo.write({"app.py": "after the crash"})

    assert "app.py" in repo.dsh("rollback", "--continue", status=1).out
    assert repo.read("app.py") == "after the crash"
