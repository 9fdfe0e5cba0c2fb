import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from dsh_git.errors import explain
from tests.support.logs import Log
from tests.support.secrets import token
from tests.support.systems import open_terminal

# What docs/formats.md lists as caches.
CACHES = ("clean", "readings", "titles.json", "fingerprint.json", "pruned")


@pytest.fixture
def busy(author):
    author.session(id="s1")
    author.agent("s1", writes={"README": "changed\n"})
    author.dsh("save")
    author.write({".dsh-sessions/theirs.json": Log().user(token()).text()})
    return author


def rows_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("PRAGMA user_version").fetchone(), sorted(connection.iterdump())


def private_store(repo):
    """Every record and journal, and the database's rows."""
    store, found = repo.root / ".git/dsh", {}
    for path in store.rglob("*"):
        name = path.relative_to(store)
        if name.parts[0] not in CACHES and path.suffix != ".lock":
            found[str(name)] = (
                rows_of(path) if path.name == "store.db" else path.is_file() and path.read_bytes()
            )
    return found


def state(repo):
    git_state = (
        repo.git("for-each-ref") + repo.git("for-each-ref", cwd="../origin.git") + repo.read(".git/config")
    )
    homes = {path: path.is_file() and path.read_bytes() for path in repo.user_home.rglob("*")}
    return repo.tree(), git_state, homes, sorted(os.listdir(repo.root / ".git/hooks")), private_store(repo)


def test_a_dry_run_changes_nothing_and_json_is_one_document(busy):
    writing = (
        "install,uninstall,save,key,load,push,fetch,retract s1,redact "
        ".,track s1 touch x,rollback s1,apply s1,gc"
    )
    writing += ",archive s1,unarchive s1,delete s1,purge s1,restore trashed,rollback --undo"
    busy.session(id="trashed")
    busy.agent("trashed", writes={"made": "x"})
    busy.dsh("delete", "trashed", "--yes")
    busy.write({"by-hand": "not yet scanned"})
    before = state(busy)
    kept = {name.partition("/")[0] for name in private_store(busy)}
    assert kept >= {"store.db", "journals", "rollbacks", "removals", "trash", "saved"}

    for command in writing.split(","):
        assert isinstance(busy.dsh(*command.split(), "-n", "--json").json, dict)
        assert state(busy) == before, command
    for command in "status,sessions,list,show s1,log,blame README:1,changes s1,resources s1,diff s1".split(
        ","
    ):
        assert isinstance(busy.dsh(*command.split(), "--json").json, dict)
        assert state(busy) == before, command


def test_errors_have_their_statuses_and_a_json_form(repo):
    assert repo.dsh("show", "--json", status=2).json["error"]["message"]
    assert repo.dsh("show", "nothing", "--json", status=3).json["error"]["hint"] == "see `git dsh sessions`"


@pytest.mark.parametrize(("answer", "is_rolled_back"), [(b"y\n", True), (b"\n", False)])
def test_on_a_terminal_a_rollback_asks(busy, answer, is_rolled_back):
    ours, theirs = open_terminal()
    os.write(ours, answer)

    subprocess.run(
        ["git-dsh", "rollback", "s1"], cwd=busy.root, env=busy.env, stdin=theirs, stdout=theirs, stderr=theirs
    )

    assert b"Go ahead?" in os.read(ours, 10_000)
    assert (busy.read("README") == "app\n") == is_rolled_back


def test_an_unexpected_error_never_quotes_its_data():
    with pytest.raises(ValueError) as raised:
        int(token())

    assert "ValueError" in str(explain(raised.value)) and token() not in str(explain(raised.value))
