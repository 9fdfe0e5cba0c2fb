import pytest

from tests.support.logs import Log


def work(repo, name, prompt="Write it"):
    log = Log(repo.root, f"Make {name}").user("Look around").user(prompt)
    log.store(repo.home)
    repo.agent(log.id, "true")
    repo.agent(log.id, f"echo 'made {name}' >> {name}; git add {name}")
    repo.dsh("save", log.id)
    return log.id


def behind(repo, *revisions):
    return {row["id"] for row in repo.dsh("log", *revisions, "--json").json["sessions"]}


def test_only_the_commit_that_holds_a_sessions_change_gets_its_trailer(repo):
    repo.commit({"app.py": "mine\n"})
    session = work(repo, "app.py")

    repo.sh("git commit -m ''", status=1)
    repo.sh("echo other > README; git commit -qm Unrelated README; git commit -qm Work")
    repo.sh("echo later >> app.py; git commit -qam Later")

    assert repo.git("log", "-3", "--format=%s:%(trailers:key=Dsh-Session,valueonly)").split() == [
        "Later:",
        f"Work:{session}",
        "Unrelated:",
    ]


def test_the_link_survives_rebase_amend_and_cherry_pick(author):
    author.clone_as("teammate").sh("touch theirs; git add .; git commit -qm Theirs; git push -q")
    session = work(author, "app.py")

    author.sh("git commit -qm Work; git pull -q --rebase; git commit -q --amend --no-edit")
    author.sh("git switch -qc release origin/main~; git cherry-pick main")

    assert behind(author, "HEAD~..HEAD") == behind(author, "main~..main") == {session}


@pytest.mark.parametrize(
    ("message", "store"), [("--no-edit", "ref"), ("-m Rewritten", "files"), ("-m Rewritten", "ref")]
)
def test_a_squash_of_three_sessions_leads_to_all_three_in_a_fresh_clone(author, message, store):
    author.commit({".dsh-git.yaml": f"store: {store}\n"})
    author.git("switch", "-qc", "feature")
    sessions = set()
    for name in "abc":
        sessions.add(work(author, name))
        author.commit()
    author.sh(
        "git dsh push; git switch -q main; git merge -q --squash feature; "
        f"git commit -q --no-verify {message}"
    )
    author.sh("git branch -qD feature; git push -q; git -C ../origin.git gc -q --prune=now")
    fresh = author.clone_as("fresh")
    if store == "ref":
        fresh.dsh("fetch")

    assert behind(fresh, "HEAD~..HEAD") == sessions
    assert len(fresh.dsh("load", "--json").json["results"]) == 3


def test_blame_gives_the_session_turn_and_prompt_or_says_that_it_does_not_know(author):
    author.commit({"app.py": "mine\n"})
    session = work(author, "app.py", "Add the line")
    author.sh("echo 'also mine' >> app.py")
    assert author.dsh("blame", "app.py:2", "--json").json["session"] == session
    author.commit()
    author.sh("git mv app.py moved.py; git commit -qm Move; git push -q; git dsh push")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    found = teammate.dsh("blame", "moved.py:2", "--json").json

    assert (found["session"], found["turn"], found["prompt"]) == (session, 2, "Add the line")
    assert all("does not know" in teammate.dsh("blame", f"moved.py:{line}").out for line in (1, 3))


def test_git_diff_shows_an_export_as_a_transcript(repo):
    repo.dsh("install", "--no-host")
    log = repo.session()
    repo.dsh("save")
    repo.commit()
    log.user("One more thing").store(repo.home)
    repo.dsh("save")

    assert "+== Turn 2 ==\n+\n+User:\n+    One more thing" in repo.git("diff", ".dsh-sessions")
    assert "+    Please fix it" in repo.git("log", "-p", "-1", ".dsh-sessions")


def test_a_change_that_was_rolled_back_and_is_there_again_is_linked_and_shared(author):
    author.commit({"app.py": "mine\n"})
    session = work(author, "app.py")
    author.sh("git diff HEAD > ../work.patch")
    author.dsh("rollback", session, "--yes")
    author.sh("git reset -q; git apply ../work.patch")

    author.dsh("save", session)
    author.sh("git commit -qam Work")

    assert session in author.git("log", "-1", "--format=%B")
    author.dsh("push")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    assert "+made app.py" in teammate.dsh("diff", session).out
