import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import PROJECT
from tests.support.clones import Clone
from tests.support.logs import Log
from tests.support.secrets import recoverable, token
from tests.support.versions import REFTABLE, git_has

REMOTE = "../origin.git"


def refs(clone, repository=REMOTE):
    return clone.git("for-each-ref", "--format=%(refname)", cwd=repository).split()


def shared(clone, *args, **options):
    log = clone.session(*args, **options)
    clone.dsh("save", log.id)
    clone.dsh("push")
    return log


def listed(clone):
    return [row["id"] for row in clone.dsh("list", "--json").json["exports"]]


def protect(author):
    (hooks := author.root / REMOTE / "hooks").mkdir(exist_ok=True)
    shutil.copy(PROJECT / "hooks" / "pre-receive", hooks)


def test_eight_clones_push_at_once_and_a_shallow_ninth_loads_them_all(author):
    clones = [author.clone_as(f"person{number}") for number in range(8)]
    ids = {clone.session().id for clone in clones}
    for clone in clones:
        clone.dsh("save")

    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda clone, language: clone.run("git", "dsh", "push", env={"LANGUAGE": language}),
                clones,
                ["de", "zh_CN", "fr", "C"] * 2,
            )
        )
    ninth = author.clone_as("ninth", "--depth=1")
    ninth.dsh("fetch")

    assert {one["source"] for one in ninth.dsh("load", "--json").json["results"]} == ids
    assert [ref for ref in refs(author) if not ref.startswith("refs/dsh/sessions/")] == ["refs/heads/main"]
    assert "8 session refs" in ninth.dsh("check", "--refs").out


@pytest.mark.parametrize("options", [[], ["--filter=blob:none"], ["--filter=tree:0"], ["--depth=1"]], ids=str)
def test_load_fetches_a_named_session_and_the_clone_stays_what_it_was(author, options):
    author.git("config", "uploadpack.allowFilter", "true", cwd=REMOTE)
    teammate = author.clone_as("teammate", *options)
    first, _ = shared(author), shared(author, title="Second one")
    before = teammate.read(".git/config"), teammate.git("rev-parse", "--is-shallow-repository")

    teammate.dsh("load", first.id[-8:])
    assert listed(teammate) == [first.id]
    teammate.dsh("load", "second one")

    assert (teammate.read(".git/config"), teammate.git("rev-parse", "--is-shallow-repository")) == before


def test_pull_brings_sessions_and_nothing_is_pushed_or_lost_as_a_side_effect(author):
    teammate = author.clone_as("teammate")
    teammate.dsh("install", "--no-host")
    teammate.git("pull", "-q")
    theirs, mine = shared(author), teammate.session()
    teammate.dsh("save")

    teammate.sh("git pull -q --prune; git dsh fetch; git commit -qm x --allow-empty; git push -q")

    assert set(listed(teammate)) == {theirs.id, mine.id}
    assert teammate.dsh("status", "--json").json["unpushed"] == [mine.id]
    assert f"refs/dsh/sessions/{mine.id}" not in refs(author)


def test_sessions_go_only_to_the_chosen_remote_and_never_fall_back(author):
    author.dsh("install", "--no-host")
    author.write({".dsh-git.yaml": "store: ref\n"})
    author.git("config", "dsh.remote", "private")
    log = author.session("confidential words")
    author.dsh("save")
    author.commit()

    assert "no other is tried" in author.dsh("push", status=3).err
    author.sh(
        "git init -q --bare ../private.git; git remote add private ../private.git; "
        "git dsh push; git push -q origin"
    )

    assert refs(author, "../private.git") == [f"refs/dsh/sessions/{log.id}"]
    assert "confidential" not in author.objects(REMOTE) and not author.exists(".dsh-sessions")


def test_a_servers_rules_see_the_users_identity_and_subject_and_a_rejection_is_shown(author):
    rule = """while read old new ref; do git log -1 --format='%ae %s' $new | grep -q '@example.com chore: ' ||
    { echo 'use conventional commits'; exit 1; }; done"""
    author.write({f"{REMOTE}/hooks/pre-receive": f"#!/bin/sh\n{rule}\n"})
    (author.root / REMOTE / "hooks/pre-receive").chmod(0o755)
    author.session()
    author.dsh("save")
    assert "use conventional commits" in author.dsh("push", status=1).err

    author.write({".dsh-git.yaml": "subject: 'chore: save {id}'\n"})

    assert "Pushed" in author.dsh("push").out


@pytest.mark.parametrize("removal", ["edit", "rule", "known"])
def test_what_the_author_has_since_removed_does_not_leave_through_the_ref(author, removal):
    log = shared(author)
    for text in ("the name is globex99", "more"):
        log.user(text).store(author.home)
        author.dsh("save")
    (path,) = author.exports()
    author.write(
        {
            "edit": {path: path.read_text(encoding="utf-8").replace("globex99", "someone")},
            "rule": {".dsh-git.yaml": "rules: [{kind: customer, pattern: 'globex\\d+'}]\n"},
            "known": {".env": "A_SECRET=globex99\n"},
        }[removal]
    )

    assert "brought its save up to" in author.dsh("push").err

    assert "globex99" not in author.objects(REMOTE) and '"more"' in author.objects(REMOTE)
    assert author.git("rev-list", "--count", f"refs/dsh/sessions/{log.id}", cwd=REMOTE) == "2"


def test_a_deleted_export_is_pushed_only_when_asked(author):
    author.session()
    author.dsh("save")
    author.exports()[0].unlink()

    assert "--yes" in author.dsh("push", status=1).err and len(refs(author)) == 1
    author.dsh("push", "--yes")
    assert len(refs(author)) == 2


def test_one_session_saved_from_two_clones_is_never_forced(author):
    log = shared(author)
    laptop = author.clone_as("laptop")
    Log(laptop.root, id=log.id).user("from the laptop").store(laptop.home)
    laptop.dsh("save")

    assert "another clone" in laptop.dsh("push", status=1).err
    laptop.sh("git dsh save --yes; git dsh push")
    assert author.git("rev-list", "--count", f"refs/dsh/sessions/{log.id}", cwd=REMOTE) == "2"
    assert "from the laptop" in author.objects(REMOTE)


def test_no_secret_and_no_untracked_content_reaches_the_remote_even_by_a_mirror_push(author):
    author.commit({".gitignore": ".env\n", "app.py": "x = 1\n", "settings.py": "x = 1\n"})
    log = author.session(f"use {token(1)}")
    writes = {
        "app.py": "x = 2\n",
        "settings.py": f"KEY = '{token(2)}'\n",
        ".env": "ignored words\n",
        "notes": "untracked words\n",
    }
    author.agent(log.id, writes=writes)

    withheld = author.dsh("save", "--json").json["results"][0]["withheld"]
    author.dsh("push")
    author.git("push", "-q", "--mirror")

    everything = author.objects(REMOTE)
    assert (
        withheld.keys() == {"settings.py", ".env", "notes"}
        and "+x = 2" in everything
        and '"name":".env"' in everything
    )
    assert not any(
        recoverable(text, everything) for text in (token(1), token(2), "ignored words", "untracked words")
    )
    assert author.git("hash-object", ".env") not in everything


def test_the_server_and_check_cover_session_refs(author):
    protect(author)
    author.write({"leaky.json": Log().user(token()).text()})
    author.sh(
        "git add leaky.json; git rm -q --cached README; "
        "git update-ref refs/dsh/sessions/x $(git commit-tree -m x $(git write-tree))"
    )

    assert "1 session ref" in author.dsh("check", "--refs", status=1).out
    assert "1 session ref" in author.run("git", "push", "origin", "refs/dsh/sessions/x", status=1).err


def test_after_a_retraction_a_stale_clone_cannot_bring_the_text_back(author):
    protect(author)
    log = shared(author, "regrettable words")
    author.git("push", "-q", "--mirror")
    stale = author.clone_as("stale")
    stale.sh("git fetch -q origin 'refs/dsh/sessions/*:refs/dsh/sessions/*'; git dsh fetch")
    commit = author.commit()

    assert "--yes" in author.dsh("retract", log.id, status=3).err
    assert commit[:12] in author.dsh("retract", log.id, "--yes").out
    stale.sh("git push origin 'refs/dsh/*:refs/dsh/*'", status=1)
    stale.sh("git push --mirror", status=1)
    assert "retracted" in stale.dsh("push", "--yes", status=1).err
    author.git("gc", "-q", "--prune=now", cwd=REMOTE)

    assert "regrettable" not in author.objects(REMOTE)
    stale.sh("git dsh fetch; git gc -q --prune=now")
    assert "regrettable" not in stale.objects() and listed(stale) == []
    assert "retracted" in author.dsh("save", log.id, status=3).err


def test_retract_keep_leaves_one_freshly_redacted_save_that_can_grow(author):
    protect(author)
    log = shared(author, "the word is marzipan")
    author.write({".env": "A_SECRET=marzipan\n"})

    author.dsh("retract", log.id, "--keep", "--yes")
    log.user("more").store(author.home)
    author.sh("git dsh save; git dsh push; git -C ../origin.git gc -q --prune=now")

    assert "marzipan" not in author.objects(REMOTE) and "the word is" in author.objects(REMOTE)
    assert author.git("rev-list", "--count", f"refs/dsh/sessions/{log.id}", cwd=REMOTE) == "2"


@pytest.mark.parametrize(
    ("init", "then"),
    [
        ("--object-format=sha256", ""),
        pytest.param("--ref-format=reftable", "", marks=pytest.mark.new_git),
        ("", "git update-index --split-index"),
        ("", "git sparse-checkout set --sparse-index src .dsh-sessions"),
    ],
)
@pytest.mark.slow
def test_every_command_works_where_pygit2_cannot(tmp_path, init, then):
    repo = Clone(tmp_path / "app")
    if "reftable" in init and not git_has(REFTABLE):
        pytest.skip("this Git is too old")
    repo.sh(f"git init -q {init}; git init -q --bare {init} ../origin.git")
    repo.commit({"src/app.py": "one\n\n\ntwo\n", "docs/a": ""})
    repo.sh(f"git remote add origin ../origin.git\n{then}")
    log = repo.session(f"use {token()}")
    repo.agent(log.id, "sed -i s/one/ONE/ src/app.py")

    repo.dsh("save")
    repo.commit({".dsh-sessions/other.json": Log().user(token()).text()})
    for command in (
        "push",
        "fetch",
        "list",
        "status",
        "log",
        "gc",
        "check --refs --range HEAD~..HEAD",
        f"load {log.id}",
    ):
        repo.dsh(*command.split())
    assert log.id[-8:] in repo.dsh("blame", "src/app.py:1").out
    repo.write({"src/app.py": "ONE\n\n\nTWO\n"})
    repo.dsh("rollback", log.id, "--yes")
    assert repo.read("src/app.py") == "one\n\n\nTWO\n"
    repo.dsh("apply", log.id, "--yes")
    assert repo.read("src/app.py") == "ONE\n\n\nTWO\n"
    repo.dsh("retract", log.id, "--yes")
    repo.git("fsck")


@pytest.mark.parametrize("on_main", ["git dsh push --yes", "git dsh save; git dsh push"])
def test_an_edit_made_on_another_branch_still_counts(author, on_main):
    author.session("the name is Zorblatt")
    author.sh("git switch -qc feature; git dsh save; sed -i s/Zorblatt/X/ .dsh-sessions/*")
    author.commit()

    author.sh(f"git switch -q main; {on_main}")

    assert "the name is X" in author.objects(REMOTE) and "Zorblatt" not in author.objects(REMOTE)
    author.dsh("save", "--afresh", "--yes")
    assert "Zorblatt" in author.exports()[0].read_text(encoding="utf-8")


def test_push_says_when_the_remote_still_has_what_was_edited_out(author):
    log = shared(author, "the name is Zorblatt")
    author.sh("sed -i s/Zorblatt/X/ .dsh-sessions/*")

    assert f"retract --keep {log.id[-8:]}" in author.dsh("push").err
