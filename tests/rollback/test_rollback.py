import pytest

from tests.support.commands import roll_back
from tests.support.hosts import wait_until
from tests.support.secrets import recoverable, token

FILE = "one\n\n\ntwo\n\n\nthree\n"


def test_rollback_keeps_a_later_edit_in_the_same_file(repo):
    repo.commit({"app.py": FILE})
    repo.agent("fix", writes={"app.py": FILE.replace("one", "ONE")})
    repo.write({"app.py": repo.read("app.py").replace("two", "two, by hand")})
    repo.agent("fix", "sed -i s/three/THREE/ app.py")

    roll_back(repo, "fix")

    assert repo.read("app.py") == FILE.replace("two", "two, by hand")


def test_every_kind_of_change_goes_back_exactly_and_undo_brings_it_all_again(repo):
    repo.commit(
        {
            ".gitignore": ".env\nbuild/\n",
            "a/b/c.txt": "c",
            "run.sh": "x",
            "was-file": "f",
            "was-dir/x": "x",
            "old": "moving",
        }
    )
    repo.write({".env": "A=1", "notes": b"\0\xff\r\n", "build/out": "o"})
    repo.sh("chmod 600 .env notes; mkdir -m 750 empty; ln -s run.sh link; ln -s /etc outside")
    before = repo.tree()
    repo.agent(
        "fix",
        """rm -r a notes; rmdir empty; echo B=2 >> .env; chmod +x run.sh; ln -sfn a link; mv old new
        rm was-file outside; mkdir -p was-file/deep outside made/empty; touch outside/passwd
        rm -r was-dir; ln -s /tmp was-dir""",
    )
    after = repo.tree()

    assert roll_back(repo, "fix")["conflicts"] == []
    assert repo.tree() == before
    assert roll_back(repo, "fix")["steps"] == []
    roll_back(repo, "--undo")
    assert repo.tree() == after
    roll_back(repo, "fix")
    assert repo.tree() == before


@pytest.mark.parametrize(
    "name", ["中文.txt", "😀", "a b", "-rf", "[x]*", ":(top)x", "line\nbreak", "back\\slash", "caf\udce9"]
)
def test_awkward_names(repo, name):
    repo.write({name: "before", f"{name}.d/{name}": "inner"})
    before = repo.tree()
    repo.agent("fix", writes={name: "after", f"{name}.d/{name}": "changed", f"new {name}": "x"})

    for command in ("changes", "resources", "diff"):
        repo.dsh(command, "fix")
    roll_back(repo, "fix", "--", name)
    assert repo.read(name) == "before" and repo.exists(f"new {name}")
    roll_back(repo, "fix")
    assert repo.tree() == before


def test_a_true_overlap_is_reported_and_left_and_force_keeps_a_copy(repo):
    repo.commit({"app.py": FILE})
    repo.agent("fix", writes={"app.py": FILE.replace("one", "agent"), "other": "x"})
    repo.write({"app.py": FILE.replace("one", "mine")})

    (conflict,) = roll_back(repo, "fix", status=1)["conflicts"]
    assert (conflict["path"], conflict["reason"]) == ("app.py", "a later edit has changed the same lines")
    assert (
        conflict["expected"] != conflict["found"]
        and "mine" in repo.read("app.py")
        and not repo.exists("other")
    )
    roll_back(repo, "fix", "--force")
    assert repo.read("app.py") == FILE
    roll_back(repo, "--undo", "fix")
    assert "mine" in repo.read("app.py")


def test_the_conflict_mode_can_make_a_conflict_stop_everything(repo):
    repo.agent("fix", writes={"a": "1", "b": "1"})
    repo.write({"a": "mine"})
    repo.git("config", "dsh.conflict", "abort")

    roll_back(repo, "fix", status=1)

    assert repo.exists("b")


def test_turns_can_be_rolled_back_alone(repo):
    repo.commit({"app.py": FILE})
    for word in ("one", "two", "three"):
        repo.agent("fix", f"sed -i s/{word}/{word.upper()}/ app.py")

    roll_back(repo, "fix", "--turn", "1")
    assert repo.read("app.py").split() == ["one", "TWO", "THREE"]
    roll_back(repo, "fix", "--since-turn", "3")
    assert repo.read("app.py").split() == ["one", "TWO", "three"]
    repo.dsh("rollback", "fix", "--turn", "9", status=2)
    roll_back(repo, "fix")
    assert repo.read("app.py") == FILE


def test_another_sessions_work_survives(repo):
    repo.commit({"app.py": FILE, "one/a": "", "two/a": ""})
    repo.agent("a", "sed -i s/one/A/ app.py; echo A > one/a")
    repo.agent("b", "sed -i s/three/B/ app.py; echo B > two/a")

    roll_back(repo, "a")

    assert (repo.read("app.py").split(), repo.read("one/a"), repo.read("two/a")) == (
        ["one", "two", "B"],
        "",
        "B\n",
    )


def test_head_the_index_and_the_stash_stay_and_later_commits_are_named(repo):
    repo.agent("early", writes={"early": "x"})
    repo.commit({"app.py": FILE, "staged": "0"})
    repo.agent("fix", "sed -i s/one/ONE/ app.py; git commit -qam agent")
    commit = repo.commit({"later": "x"})
    repo.sh("echo s > later; git stash -q; echo 1 > staged; git add staged; echo 2 > staged")
    state = "git ls-files -s; git for-each-ref; git rev-parse HEAD"
    before = repo.sh(state).out

    report = roll_back(repo, "fix")

    assert [step["path"] for step in report["steps"]] == ["app.py"] and repo.read("app.py") == FILE
    assert repo.sh(state).out == before and commit.startswith(report["commits_since"][0])


def test_the_preview_changes_nothing_and_matches_the_run(repo):
    repo.write({"README": "dirty"})
    repo.agent("fix", "mkdir d; touch d/x; rm README")
    before = repo.tree()

    preview = repo.dsh("rollback", "fix", "-n", "--json").json
    assert "--yes" in repo.dsh("rollback", "fix", status=3).err
    assert repo.tree() == before

    assert roll_back(repo, "fix") == {**preview, "ran": True, "undo_id": "00000001"}


@pytest.mark.parametrize(
    "destroy",
    ["git checkout -q .; git clean -fdq", "git reset -q --hard HEAD~; rm -r draft", "git stash -qu"],
)
def test_uncommitted_work_that_the_agent_destroyed_comes_back(repo, destroy):
    repo.commit({"app.py": "0", "follows": "0"})
    repo.commit({"app.py": "1", "follows": "1"})
    repo.write({"app.py": "mine", "draft/new": "mine"})
    repo.agent("fix", destroy)
    follows = repo.read("follows")

    roll_back(repo, "fix")

    assert (repo.read("app.py"), repo.read("draft/new"), repo.read("follows")) == ("mine", "mine", follows)


@pytest.mark.parametrize(
    "move", ["git switch -q other", "git merge -q other", "git rebase -q other", "git reset -q --hard other"]
)
@pytest.mark.parametrize("crlf", ["false", "true"])
def test_files_that_only_follow_head_are_not_the_sessions(repo, move, crlf):
    repo.commit({"app.py": FILE, "gone": "x\n"})
    repo.sh("git switch -qc other; rm gone")
    repo.commit({"app.py": FILE.replace("one", "theirs"), "lib/theirs.py": "x\n"})
    repo.sh(f"git switch -q main; git config core.autocrlf {crlf}; rm app.py; git checkout app.py")
    repo.agent("fix", f"{move}; sed -i s/three/agent/ app.py; touch mine; git add -A; git commit -qm work")

    report = roll_back(repo, "fix")

    assert [step["path"] for step in report["steps"]] == ["app.py", "mine"]
    assert repo.read("app.py") == FILE.replace("one", "theirs").replace(
        "\n", "\r\n" if crlf == "true" else "\n"
    )
    assert any("HEAD moved" in note for note in report["notes"])


def test_raw_bytes_come_back_without_any_filter(repo):
    repo.sh("git config filter.lfs.clean 'echo pointer'; git config core.autocrlf input")
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": b"real\0bytes", "crlf.txt": "a\r\nb\n"})
    repo.sh("git gc -q; git config filter.lfs.smudge false; git config filter.lfs.required true")
    before = repo.tree()
    repo.agent("fix", writes={"a.bin": "x", "crlf.txt": "x"})

    roll_back(repo, "fix")

    assert repo.tree() == before


@pytest.mark.parametrize("packed", [True, False])
def test_the_store_survives_git_gc_and_its_own(repo, packed):
    repo.commit({"app.py": FILE, "other.py": "kept"})
    repo.sh("git gc -q" if packed else "")
    repo.agent("fix", writes={"app.py": "x"})
    repo.sh(
        "git checkout -q --orphan fresh; git rm -qrf --cached .; "
        "git commit -qm x --allow-empty; git branch -D main"
    )
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert "three" not in repo.objects()

    repo.dsh("gc")
    repo.agent("fix", writes={"other.py": "x"})
    roll_back(repo, "fix")

    assert (repo.read("app.py"), repo.read("other.py")) == (FILE, "kept")


@pytest.mark.parametrize(
    "damage",
    [
        "rm .git/dsh/store.db",
        "python -c \"import sqlite3; d = sqlite3.connect('.git/dsh/store.db'); "
        "d.execute('UPDATE contents SET data = 1'); d.commit()\"",
    ],
)
def test_missing_or_damaged_content_changes_nothing(repo, damage):
    repo.write({"z": "precious"})
    repo.agent("fix", writes={"a": "new", "z": "x"})
    repo.sh(damage)
    before = repo.tree()

    assert "lost its copy of z" in repo.dsh("rollback", "fix", "--yes", status=3).err
    assert repo.tree() == before


def test_a_damaged_journal_affects_only_its_session_and_a_torn_line_is_tolerated(repo):
    repo.agent("damaged", writes={"a": "x"})
    (damaged,) = repo.root.glob(".git/dsh/journals/*")
    repo.agent("torn", writes={"b": "x"})
    (torn,) = set(repo.root.glob(".git/dsh/journals/*")) - {damaged}
    damaged.write_bytes(bytes(damaged.stat().st_size))
    torn.write_bytes(torn.read_bytes() + b'0badf00d {"type":"ca')

    assert "damaged" in repo.dsh("rollback", "damaged", "--yes", status=3).err
    assert damaged.name in repo.dsh("status").out
    repo.agent("torn", writes={"c": "x"})
    roll_back(repo, "torn")
    assert [repo.exists(name) for name in "abc"] == [True, False, False]


def test_a_session_with_no_baseline_is_untracked(repo):
    log = repo.session()

    assert "changes not tracked" in repo.dsh("sessions").out
    assert "no journal" in repo.dsh("rollback", log.id, "--yes", status=3).err


def test_nested_repositories_have_their_files_covered_and_never_their_git(repo):
    repo.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m x; git submodule -q add ../lib sub")
    repo.sh(
        "git clone -q ../lib nested; git worktree add -q inner; "
        "ln -s ../lib outside; mkdir nested/out sub/src"
    )
    repo.write({"nested/.gitignore": "out/\n", "nested/a": "a", "sub/src/a": "a"})
    before = repo.tree()
    repo.agent(
        "fix", "echo x | tee nested/a sub/src/a inner/README outside/new nested/out/x; git -C nested tag mine"
    )

    report = roll_back(repo, "fix")

    assert {step["path"] for step in report["steps"]} == {"nested/a", "sub/src/a", "inner/README"}
    assert report["uncovered"].keys() == {"nested/out", "nested/.git", "sub/.git", "inner/.git"}
    assert {path for path in repo.tree().items() if path not in before.items()} == {
        ("nested/out/x", ("0o100644", b"x\n"))
    }
    repo.sh("git -C nested rev-parse mine; git -C nested fsck; git -C sub fsck; test -e ../lib/new")


def test_nothing_is_written_through_a_symlink_that_someone_put_there(repo):
    repo.commit({"dir/file": "x"})
    repo.agent("fix", "rm dir/file")
    repo.sh("rmdir dir; mkdir ../outside; ln -s ../outside dir")

    assert "symlink" in roll_back(repo, "fix", "--force", status=1)["conflicts"][0]["reason"]
    assert not repo.exists("../outside/file")


def test_a_moved_file_is_not_removed_unless_it_can_go_back(repo):
    repo.write({"notes": "only copy"})
    repo.agent("fix", "mv notes moved")
    repo.write({"notes": "something else"})

    roll_back(repo, "fix", status=1)

    assert repo.read("moved") == "only copy"


def test_what_was_never_covered_is_not_taken_for_the_sessions_creation(repo):
    repo.commit({".gitignore": "data/\ncache/\n", ".dsh-git.yaml": "max_file_size: 1 KiB\n"})
    repo.write({"data/set": "precious", "cache/x": "precious", "big": "x" * 5000})
    repo.agent("fix", "mv data public; mv big large; echo data/ > .gitignore")

    roll_back(repo, "fix", status=1)

    assert (repo.read("public/set"), repo.read("cache/x"), len(repo.read("large"))) == (
        "precious",
        "precious",
        5000,
    )


def test_a_huge_file_is_never_read_and_a_created_one_is_moved_aside(repo):
    repo.sh("truncate -s 5G huge")
    for _ in range(5):
        repo.agent("fix", "truncate -s +1 huge; truncate -s +100M made")
    assert repo.dsh("status", "--json").json["disk_use"] < 1_000_000

    report = roll_back(repo, "fix", status=1)

    assert report["left_alone"] == {
        "huge": "cannot be restored: larger than max_file_size"
    } and not repo.exists("made")
    roll_back(repo, "--undo")
    assert (repo.root / "made").stat().st_size == 500 * 2**20


def test_a_rollback_is_refused_while_a_call_runs(repo):
    repo.agent("fix", writes={"a": "x"})

    repo.agent("fix", "! git dsh rollback fix --yes 2> ../refusal")

    assert "running a tool call" in repo.read("../refusal") and repo.exists("a")


def test_a_background_job_is_stopped_and_what_it_wrote_is_uncertain(repo):
    repo.agent("fix", "touch certain; (sleep 0.5; touch by-job; exec sleep 600) > /dev/null 2>&1 &")
    wait_until(lambda: repo.exists("by-job"))
    repo.write({"by-hand": "x"})

    report = roll_back(repo, "fix", status=1)

    assert report["processes"] and report["uncertain"] == ["by-job"]
    resources = repo.dsh("resources", "fix", "--json").json["resources"]
    assert {row["present"] for row in resources if row["type"] == "process"} == {"exited"}
    roll_back(repo, "fix", "--", "by-job")
    assert [repo.exists(name) for name in ("certain", "by-job", "by-hand")] == [False, False, True]


def test_where_two_sessions_calls_overlap_a_change_that_both_could_have_made_is_uncertain(repo):
    repo.agent("outer", "touch first; git dsh track inner -- touch both; touch both last")

    assert roll_back(repo, "outer", status=1)["uncertain"] == ["both"]
    assert roll_back(repo, "inner", status=1)["uncertain"] == ["both"]
    assert [repo.exists(name) for name in ("first", "both", "last")] == [False, True, False]


def test_it_works_from_a_subdirectory_another_worktree_and_after_a_move(repo):
    repo.commit({"src/a": "0", "src/b": "0"})
    repo.git("worktree", "add", "-q", "../linked")
    repo.agent("fix", writes={"src/a": "1", "src/b": "1"})

    roll_back(repo, "fix", "--", "a", cwd="../linked/src")
    assert (repo.read("src/a"), repo.read("src/b")) == ("0", "1")
    repo.root = repo.root.rename(repo.root.with_name("moved"))
    roll_back(repo, "fix")
    assert repo.read("src/b") == "0"


def test_diff_applies_as_a_patch_and_hides_secrets(repo):
    repo.commit({"app.py": "a\r\nb", "gone": "x\n"})
    repo.agent("fix", "rm gone; chmod +x app.py", writes={"app.py": "a\r\nc", "新 file": "new\n"})
    repo.agent("leak", writes={".env": f"KEY={token()}\n"})

    repo.sh("git dsh diff fix | git apply -R")

    assert repo.git("status", "--porcelain") == "?? .env"
    assert not recoverable(token(), repo.dsh("diff", "leak").text)


def test_a_session_that_changed_all_line_ends_is_undone_beside_a_later_edit(repo):
    repo.commit({"app.py": "one\r\n\r\n\r\ntwo\r\n"})
    repo.agent("fix", writes={"app.py": "ONE\n\n\ntwo\n"})
    repo.write({"app.py": "ONE\n\n\ntwo, by hand\n"})

    repo.dsh("rollback", "fix", "--yes")

    assert repo.read("app.py") == "one\r\n\r\n\r\ntwo, by hand\r\n"
