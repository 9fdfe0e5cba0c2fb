import os

from dsh_git.track import signatures
from tests.support.hosts import wait_until


def test_the_helper_gives_the_same_signatures_and_its_death_changes_nothing(tmp_path):
    for number in range(300):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "a").touch()
    directories = [(os.fsencode(tmp_path / str(number)), b"a") for number in range(301)]
    alone = signatures.current(directories)

    signatures.start_helper()
    (helper,) = signatures._helpers
    wait_until((begun := helper.begin(directories)).is_done)  # Otherwise the task would be taken back.
    assert begun.result() == signatures.current(directories) == alone
    assert len(set(alone)) == 301 and alone[-1] is None
    helper._process.kill()

    assert signatures.current(directories) == alone
