import json
import re

import pytest

from tests.support.crashes import crashes
from tests.support.logs import Log
from tests.support.secrets import password, recoverable, token


def test_save_writes_one_blob_to_the_file_and_the_ref_and_leaves_git_alone(repo):
    log = repo.session()
    log.child().user("Look").store(repo.home)
    repo.git("config", "core.autocrlf", "true")
    before = repo.git("ls-files", "-s"), repo.git("for-each-ref", "refs/heads")

    repo.dsh("save")

    (path,) = repo.exports()
    assert path.name == f"session-fix-the-login-bug-{log.id[-8:]}.json"
    assert repo.git("show", f"refs/dsh/sessions/{log.id}:{path.name}") + "\n" == path.read_text(
        encoding="utf-8"
    )
    assert re.match(
        r'\{"format":"dsh-session-git/v1","savedAt":\d+,"savedBy":"author","session":\{',
        path.read_text(encoding="utf-8"),
    )
    export = repo.export()
    assert (
        list(export) == "format savedAt savedBy session title stats eventCount dshGit events children".split()
    )
    assert export["events"][:3] == log.events[:3] and len(export["children"]) == 1
    assert export["stats"] == {
        "events": 4,
        "userMessages": 1,
        "assistantMessages": 1,
        "toolCalls": 0,
        "turns": 1,
    }
    assert (repo.git("ls-files", "-s"), repo.git("for-each-ref", "refs/heads")) == before
    repo.git("fsck", "--strict")


def test_saving_an_unchanged_session_changes_no_byte(repo):
    repo.session(f"use {token()}")
    repo.dsh("save")
    repo.commit()
    before = repo.tree(), repo.git("for-each-ref", "refs/dsh")

    assert "Unchanged" in repo.dsh("save").out
    repo.sh("rm -r .git/dsh")
    repo.dsh("save")
    repo.exports()[0].unlink()
    repo.dsh("save")

    assert (repo.tree(), repo.git("for-each-ref", "refs/dsh")) == before


def test_a_session_keeps_its_file_and_two_never_share_one(repo):
    first = repo.session(id="one-12345678")
    repo.session(id="two-12345678")
    repo.dsh("save", "--all")
    names = repo.exports()

    first.add("session/title", {"title": "Renamed"}).store(repo.home)
    repo.dsh("save", "one-12345678")

    assert len(names) == 2 and repo.exports() == names
    assert repo.git("rev-list", "--count", "refs/dsh/sessions/one-12345678") == "1"


@pytest.mark.parametrize(
    "lead", ["use ", "please deploy this thing with ", "a long lead of thirty-six bytes, so "]
)
def test_a_title_cut_inside_a_secret_gives_none_of_it_away(repo, lead):
    prompt = f"{lead}{token()} now"
    repo.session(prompt, title=prompt[:40])

    output = repo.dsh("sessions").out + repo.dsh("save").text

    assert repo.export()["title"] == f"{lead}[REDACTED:github-pat:1]"
    assert not recoverable(token(), output + repo.exports()[0].name + repo.objects(), 6)
    repo.dsh("check")


def test_a_title_is_masked_even_if_only_a_tool_result_names_its_secret(repo):
    log = Log(repo.root, f"why does {password()} fail").user("x")
    log.tool("bash", {}, f"DB_PASSWORD={password()}").store(repo.home)

    assert password() not in repo.dsh("sessions").out


def test_sessions_belong_to_the_repository_that_they_ran_in(repo):
    repo.sh("mkdir -p src nested ../app-other; git init -q nested; git worktree add -q ../linked")
    for folder in ("src", "../linked", "nested", "../app-other"):
        Log((repo.root / folder).resolve(), folder).user("Hi").store(repo.home)

    saved = repo.dsh("save", "--all", "--json", cwd="src").json["results"]

    assert sorted(one["title"] for one in saved) == ["../linked", "src"]


def test_names_are_ids_parts_and_titles_and_an_exact_one_wins(repo):
    short, long = repo.session(title="Login"), repo.session(title="Login again")

    def saved(*args, **options):
        return repo.dsh("save", "-n", "--json", *args, **options).json["results"][0]["id"]

    assert (saved("Login"), saved("AGAIN"), saved(short.id[-8:])) == (short.id, long.id, short.id)
    assert saved(env={"DSH_SESSION_ID": short.id}) == short.id
    assert "ambiguous" in repo.dsh("save", "Logi", status=3).err
    assert not repo.exports()


def test_a_batch_handles_every_item(repo):
    log = repo.session()

    result = repo.dsh("save", "missing", log.id, "--json", status=1).json

    assert len(result["results"]) == len(result["failed"]) == 1


def test_no_repository_and_no_store_are_named(repo):
    assert str(repo.home) in repo.dsh("save", status=3).err
    assert "not in a Git repository" in repo.dsh("save", cwd="../author-home", status=3).err


@pytest.mark.slow
def test_a_full_disk_leaves_nothing_half_written(repo):
    log = repo.session()
    failures = 0

    for result in crashes(repo, "save", fault="full"):
        if result.status:
            failures += 1
            assert "No space left" in result.err
        else:  # Only a cache could not be written.
            assert repo.export()["eventCount"] == len(log.events)
        assert all(path.suffix == ".json" for path in repo.exports())
        repo.dsh("check")

    assert failures >= 3 and repo.export()["eventCount"] == len(log.events)


def test_saving_again_repairs_a_conflict_marked_export(repo):
    repo.session()
    repo.dsh("save")
    (path,) = repo.exports()
    whole = path.read_bytes()
    path.write_bytes(b"<<<<<<< HEAD\n" + whole)

    repo.dsh("save")

    assert repo.exports() == [path] and path.read_bytes() == whole


def test_what_the_author_removed_by_hand_stays_removed_as_the_session_grows(repo):
    log = repo.session(f"Customer Globex has DB_PASSWORD={password()}")
    repo.dsh("save")
    (path,) = repo.exports()
    path.write_text(path.read_text(encoding="utf-8").replace("Globex", "X"), encoding="utf-8")

    for text in ("more", f"try {password()} again"):
        log.user(text).store(repo.home)
        repo.dsh("save")

    history = repo.git("log", "-p", f"refs/dsh/sessions/{log.id}")
    assert (
        "Globex" not in history and password() not in history and "again" in path.read_text(encoding="utf-8")
    )


def test_a_symlinked_folder_is_never_written_through(repo):
    repo.session()
    repo.sh("mkdir ../outside; ln -s ../outside .dsh-sessions")

    assert "symlink" in repo.dsh("save", status=3).err
    assert not list((repo.root.parent / "outside").iterdir())


def test_save_works_before_the_first_commit_and_without_an_identity(repo):
    repo.sh("rm -rf .git $HOME/.gitconfig; git init -q")
    repo.session(id="odd id.lock")

    ref = repo.dsh("save", "--json").json["results"][0]["ref"]

    assert repo.git("log", "--format=%an", ref) == "dsh-git"
    assert json.loads(repo.exports()[0].read_text(encoding="utf-8"))["dshGit"]["baseCommit"] is None


def test_a_secret_still_counts_once_the_session_has_quoted_its_placeholder(repo):
    log = repo.session(f"Use {token()}")
    repo.dsh("save")
    log.user("What is [REDACTED:github-pat:1]?").store(repo.home)

    assert repo.dsh("save", "--json").json["results"][0]["redactions"] == {"github-pat": 1}
