"""Takes a command through its durable writes, so that no test depends on how many there are."""

import itertools
import shutil

from dsh_git.platforms import remove_tree
from tests.support.running import KILLED


def checkpoint(repo):
    """Returns a function that puts the clone, its home and its remote back as they are now."""
    world = repo.root.parent
    copy = world.with_name(f"{world.name}-checkpoint")
    if copy.exists():
        remove_tree(copy)
    shutil.copytree(world, copy, symlinks=True)

    def reset():
        remove_tree(world)
        shutil.copytree(copy, world, symlinks=True)

    return reset


def crashes(repo, *args, fault="kill", reset=None):
    """Yields the command's result when broken at each point in turn, always from the same start.

    It ends with a run that nothing broke, which must succeed.
    """
    reset = reset or checkpoint(repo)
    for count in itertools.count(1):
        reset()
        result = repo.dsh(*args, fault=(fault, count), status=None)
        if not result.broke_at:
            assert result.status == 0, result.text
            assert count > 1, "the command made no durable write"
            return
        assert (result.status == KILLED) == (fault == "kill"), result.text
        yield result


def interrupt(repo, *args, leaving, reset=None):
    """Kills the command at the first point after which `leaving()` is true, and returns its number."""
    for count, _ in enumerate(crashes(repo, *args, reset=reset), start=1):
        if leaving():
            return count
    raise AssertionError("no kill left the state that the test needs")


def unfinished_rollback(repo):
    return repo.dsh("status", "--json").json["unfinished_rollback"]
