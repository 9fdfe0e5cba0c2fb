"""One damaged file blocks only what needs it, and a failure says truly what it changed."""

import errno
import shutil

import pytest

from dsh_git import host, sessions
from dsh_git.project import Project
from tests.support.logs import stored_logs

UNCHANGED = "No files were changed."


@pytest.fixture
def log(repo):
    log = repo.session()
    repo.agent(log.id, writes={"made": "x"})
    repo.agent(log.id, writes={"README": "changed\n"})
    return log


@pytest.fixture
def broken_policy(repo, log):
    repo.write({".dsh-git.yaml": "rules: [\n"})


@pytest.mark.usefixtures("broken_policy")
class TestWithABrokenPolicy:
    @pytest.mark.parametrize("command", ["rollback", "delete"])
    @pytest.mark.parametrize("name", ["title", "short id"])
    def test_a_session_is_undone(self, repo, log, command, name):
        repo.dsh(command, "login bug" if name == "title" else log.id[8:16], "--yes")

        assert repo.git("status", "--porcelain") == "?? .dsh-git.yaml"
        assert (log.id in stored_logs(repo.home)) == (command == "rollback")

    @pytest.mark.parametrize("command", ["changes", "resources"])
    def test_its_changes_are_listed(self, repo, command):
        assert "README" in repo.dsh(command, "login bug").out

    def test_gc_works(self, repo):
        repo.dsh("gc")

    def test_status_names_the_file(self, repo):
        assert ".dsh-git.yaml" in repo.dsh("status").text

    def test_save_refuses(self, repo, log):
        assert ".dsh-git.yaml" in repo.dsh("save", log.id, status=3).err
        assert not repo.exports() and not repo.git("for-each-ref", "refs/dsh")


@pytest.mark.parametrize("command", ["show", "changes", "resources", "diff", "open"])
def test_a_read_only_command_does_not_say_that_it_changed_nothing(repo, command):
    assert UNCHANGED not in repo.dsh(command, "missing", status=3).text


def test_a_refused_rollback_says_that_it_changed_nothing(repo, log):
    assert UNCHANGED in repo.dsh("rollback", log.id, status=3).err


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_set_up_that_fails_part_way_says_that_it_is_incomplete(repo, command):
    if command == "uninstall":
        repo.dsh("install")
    repo.sh("rm -f .git/info/attributes; mkdir .git/info/attributes")

    result = repo.dsh(command, status=None)

    assert repo.exists(".git/hooks/pre-commit") == (command == "install")
    assert UNCHANGED not in result.text and "incomplete" in result.err and result.status == 1


def damage(path, line):
    lines = path.read_bytes().splitlines(keepends=True)
    lines[line] = b"garbage\n"
    path.write_bytes(b"".join(lines))


@pytest.mark.parametrize(
    ("first", "pattern", "line"),
    [
        ("changes {}", "journals/*.jsonl", 0),
        ("changes {}", "journals/*.jsonl", 2),
        ("delete {} --yes", "removals/*.json", 0),
        ("rollback {} --yes", "rollbacks/*/*.json", 0),
    ],
    ids=["journal's first line", "journal's middle", "removal", "rollback"],
)
def test_one_damaged_record_leaves_the_rest_working(repo, log, first, pattern, line):
    repo.dsh(*first.format(log.id).split())
    (damaged,) = repo.root.glob(f".git/dsh/{pattern}")
    repo.write({"notes": "in no commit\n"})
    before, other = repo.tree(), repo.session(title="Tidy the docs")
    repo.agent(other.id, "rm notes", writes={"new": "x"})
    damage(damaged, line)

    repo.dsh("gc")
    assert damaged.name in repo.dsh("status").text
    assert "Tidy the docs" in repo.dsh("sessions").out
    repo.dsh("rollback", "Tidy the docs", "--yes")

    assert repo.tree() == before


@pytest.mark.parametrize("command", ["delete", "purge"])
@pytest.mark.parametrize("line", [0, 2])
@pytest.mark.parametrize("has_a_log", [True, False])
def test_a_session_with_a_damaged_journal_can_be_removed(repo, log, command, line, has_a_log):
    if not has_a_log:
        shutil.rmtree(stored_logs(repo.home)[log.id].parent)
    (journal,) = repo.root.glob(".git/dsh/journals/*.jsonl")
    damage(journal, line)
    before = repo.tree()

    repo.dsh(command, log.id, "--keep-changes", "--yes")

    assert (stored_logs(repo.home), repo.tree()) == ({}, before)
    assert command == "delete" or not journal.exists()


def test_a_damaged_save_note_does_not_hide_a_subagents_unsaved_work(repo):
    log = repo.session()
    subagent = log.child().user("Help")
    subagent.store(repo.home)
    repo.dsh("save")
    subagent.assistant(["Done"]).store(repo.home)
    (note,) = repo.root.glob(".git/dsh/saved/*.json")

    damage(note, 0)

    assert repo.dsh("status", "--json").json["unsaved"] == [log.id]
    assert note.name in repo.dsh("save", log.id, status=None).text


def test_a_log_that_could_not_be_read_for_a_moment_is_read_again(repo, monkeypatch):
    log = repo.session()

    def fail(path):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        for name, value in repo.env.items():
            patch.setenv(name, value)
        patch.setattr(host.logs, "outline", fail)
        (row,) = sessions.session_rows(sessions.Catalog(Project.at(repo.root)))
    assert row.problem

    status = repo.dsh("status", "--json").json
    assert (status["unsaved"], status["damaged"]) == ([log.id], [])
