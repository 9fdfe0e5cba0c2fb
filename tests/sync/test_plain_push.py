"""A plain `git push` sends no version of an export that shows what has since been hidden or retracted."""

import pytest

from tests.support.logs import Log
from tests.support.secrets import characters

WORDS = "Project Falcon merger"
VALUE = characters(24)


def joined(author, person, *options):
    clone = author.clone_as(person, *options)
    clone.dsh("install", "--no-host")
    return clone


@pytest.mark.parametrize(
    "afterwards",
    [
        "git checkout -q feature",
        "true",
        "git checkout -q feature; git rm -rq .dsh-sessions; git commit -qm Gone",
    ],
    ids=["checked out", "not checked out", "removed by a later commit"],
)
def test_a_continuation_of_a_retracted_session_stays_wherever_its_file_is(author, afterwards):
    original = author.session(WORDS)
    author.dsh("save")
    author.dsh("push")
    second = joined(author, "second")
    second.dsh("fetch")
    second.dsh("save", second.continues(original.id, "More").id)
    second.commit()
    third = joined(author, "third")
    third.git("fetch", "-q", second.root, "main:feature")
    third.sh(afterwards)
    author.dsh("retract", original.id, "--yes")

    stopped = third.run("git", "push", "origin", "feature", status=1)

    assert "retracted" in stopped.err


def test_an_earlier_version_stays_though_no_ref_or_branch_has_the_later_one(author):
    log = author.session(WORDS)
    author.dsh("save")
    author.commit()
    author.dsh("save", log.id, "--hide", WORDS)
    author.commit()
    author.sh("git rm -rq .dsh-sessions; git commit -qm Gone")
    second = joined(author, "second")
    second.git("pull", "-q", author.root, "main")

    second.git("push", status=1)

    assert WORDS not in author.objects("../origin.git")


def test_a_clone_that_has_no_remote_for_sessions_asks_the_one_that_it_pushes_to(author):
    log = author.session(WORDS)
    author.dsh("save")
    author.dsh("push")
    author.commit()
    second = joined(author, "second", "--origin", "upstream")
    second.git("pull", "-q", author.root, "main")
    author.dsh("retract", log.id, "--yes")

    assert "git config dsh.remote upstream" in second.run("git", "push", status=1).err

    second.git("config", "dsh.remote", "upstream")
    assert "retracted" in second.run("git", "push", status=1).err


def test_a_team_that_shares_only_files_needs_no_remote_for_sessions(author):
    second = joined(author, "second", "--origin", "upstream")
    second.session(WORDS)
    second.dsh("save")
    second.commit()

    second.git("push")


def test_what_a_remote_already_has_does_not_stop_a_push_to_its_url(author):
    author.dsh("install", "--no-host")
    log = author.session(WORDS)
    for options in ([], ["--hide", WORDS]):
        author.dsh("save", log.id, *options)
        author.commit()
        author.git("push", "-q")

    author.git("push", author.git("remote", "get-url", "origin"), "main:feature")


@pytest.fixture
def for_another(author):
    """A committed save, sealed so that its own author cannot open it."""
    reader = author.clone_as("reader")
    reader.write({".dsh-git.yaml": "seal: true\n"})
    reader.dsh("key")
    reader.commit()
    reader.git("push", "-q")
    author.git("pull", "-q")
    author.dsh("install", "--no-host")
    author.commit({".gitignore": ".env\n"})
    author.write({"plan.txt": "Globex pays 4,821 a seat from March\n"})
    log = Log(author.root).user(f"{WORDS}, with {VALUE}")
    log.tool("read", {"file_path": "plan.txt"}, author.read("plan.txt")).store(author.home)
    author.dsh("save", "--yes")
    author.git("add", ".dsh-sessions")
    author.git("commit", "-qm", "Save")
    return log


@pytest.mark.parametrize(
    ("options", "files", "prompt"),
    [
        (["--hide", WORDS], {}, "More"),
        (["--hide-turn", "1"], {}, "More"),
        ([], {}, f"DB_PASSWORD={VALUE}"),
        ([], {".gitignore": "plan.txt\n"}, "More"),
    ],
    ids=["text", "turn", "secret", "private file"],
)
def test_a_version_that_its_author_cannot_open_stays_once_a_save_hides_more(
    author, for_another, options, files, prompt
):
    author.write(files)
    for_another.user(prompt).store(author.home)
    author.dsh("save", for_another.id, "--yes", *options)
    author.commit()
    for_another.user("And more").store(author.home)
    author.dsh("save", for_another.id, "--yes")
    author.commit()

    author.git("push", status=1)

    author.sh("git reset -q --soft origin/main; git commit -qm Squashed; git push")


def test_a_version_that_its_author_cannot_open_goes_if_only_new_turns_hide_anything(author, for_another):
    author.write({".env": "COLOUR=a shade of ultramarine\n"})
    for_another.user(f"Globex wants DB_PASSWORD={characters(24, seed=1)}")
    for_another.tool("bash", {"command": "cat .env"}, author.read(".env"))
    for_another.user("Forget this").store(author.home)
    author.dsh("save", for_another.id, "--yes", "--hide", "Globex wants", "--hide-turn", 3)
    author.commit()

    author.git("push")
