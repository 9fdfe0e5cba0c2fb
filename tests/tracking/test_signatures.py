import os

from dsh_git.tracking import signatures


def test_the_helper_gives_the_same_signatures_and_its_death_changes_nothing(tmp_path):
    for number in range(300):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "a").touch()
    directories = [(os.fsencode(tmp_path / str(number)), b"a") for number in range(301)]
    alone = signatures.current(directories)

    signatures.start_helper()
    assert signatures.current(directories) == alone and len(set(alone)) == 301 and alone[-1] is None
    (helper,) = signatures._helpers
    helper._process.kill()

    assert signatures.current(directories) == alone
