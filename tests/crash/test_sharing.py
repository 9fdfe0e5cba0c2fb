"""A save or a retraction is killed, or runs out of disk, at each durable write in turn."""

import pytest

from tests.support.clones import Clone
from tests.support.crashes import crashes
from tests.support.faults import FSYNC, GIT_REF, NO_SPACE, REPLACE, after
from tests.support.secrets import recoverable, token

REMOTE = "../origin.git"


def clone_with_remote(folder, object_format):
    repo = Clone(folder / "app")
    init = f"git init -q --template= --object-format={object_format}"
    repo.sh(f"{init}; {init} --bare {REMOTE}; git remote add origin {REMOTE}")
    repo.commit({"README": "app\n"})
    return repo


def ref_points(point, fault):
    return {point, after(point)} if fault == "kill" else {point}


def assert_a_full_disk_is_named(result, fault):
    if fault == "full" and result.status:
        assert NO_SPACE in result.err or "disk is full" in result.err


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("earlier_saves", [0, 1])
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_broken_save_leaves_whole_exports_and_the_next_one_finishes_it(
    tmp_path, fault, object_format, earlier_saves
):
    repo = clone_with_remote(tmp_path, object_format)
    log = repo.session(f"use {token()}")
    ref = f"refs/dsh/sessions/{log.id}"
    repo.agent(log.id, writes={"README": "changed\n"})
    if earlier_saves:
        repo.dsh("save")
    log.user("One more thing").store(repo.home)
    reached = set()

    for result in crashes(repo, "save", fault=fault):
        reached.add(result.broke_at)
        assert_a_full_disk_is_named(result, fault)
        is_saved = "One more thing" in repo.git("log", "-p", "--no-textconv", "--glob=refs/dsh", "HEAD")
        assert is_saved or result.status != 0
        if result.broke_at in (GIT_REF, after(GIT_REF)):
            assert is_saved == (result.broke_at != GIT_REF)
        repo.dsh("check", "--refs", *repo.root.glob(".dsh-sessions/*.json"))

        repo.dsh("save")

        (path,) = repo.exports()
        assert "One more thing" in path.read_text(encoding="utf-8")
        assert repo.git("rev-parse", f"{ref}:{path.name}") == repo.git("hash-object", path)
        assert repo.git("rev-list", "--count", ref) == "1"
        assert "+changed" in repo.git("show", f"{ref}:journal.json")
        assert not recoverable(token(), repo.objects())
        repo.git("fsck", "--strict")
    assert reached >= {FSYNC, REPLACE, *ref_points(GIT_REF, fault)}


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("keep", [[], ["--keep"]], ids=["tombstone", "keep"])
def test_a_broken_retraction_is_finished_by_the_next_one(tmp_path, fault, keep):
    repo = clone_with_remote(tmp_path, "sha1")
    log = repo.session("the word is marzipan")
    ref = f"refs/dsh/sessions/{log.id}"
    repo.dsh("save")
    repo.dsh("push")
    repo.write({".env": "A_SECRET=marzipan\n"})
    reached = set()

    def history(repository):
        return repo.git("log", "-p", "--glob=refs/dsh", cwd=repository)

    assert "marzipan" in history(REMOTE)
    for result in crashes(repo, "retract", log.id, "--yes", *keep, fault=fault):
        reached.add(result.broke_at)
        assert_a_full_disk_is_named(result, fault)
        if "marzipan" not in history(REMOTE):
            repo.dsh("push", "--yes", status=None)
            assert "marzipan" not in history(REMOTE)

        repo.dsh("retract", log.id, "--yes", *keep)

        assert "marzipan" not in history(REMOTE) + history("")
        assert ("the word is" in history(REMOTE)) == bool(keep)
        assert repo.git("rev-list", ref) == repo.git("rev-parse", ref, cwd=REMOTE)
        repo.git("fsck", "--strict")
    assert reached >= ref_points(GIT_REF, fault)


def test_a_retraction_that_reached_the_remote_never_says_that_nothing_changed(author):
    log = author.session("regrettable words")
    author.dsh("save")
    author.dsh("push")

    statuses = [
        result.status
        for result in crashes(author, "retract", log.id, "--yes", fault="full")
        if "regrettable" not in author.git("log", "-p", "--glob=refs/dsh", cwd=REMOTE)
    ]

    assert statuses and 3 not in statuses
