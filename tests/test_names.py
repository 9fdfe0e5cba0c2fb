"""Every command takes the same names for a session or its export."""

import pytest

from tests.support.logs import stored_logs

TITLE = "Repair the login bug"
READING = ["show", "changes", "resources", "diff"]
WRITING = "save load push retract rollback apply archive unarchive delete purge restore open".split()
FIRST = {
    "retract": "push {}",
    "apply": "rollback {} --yes",
    "unarchive": "archive {}",
    "restore": "delete {} --yes",
}


@pytest.fixture
def log(author):
    log = author.session(title=TITLE)
    author.commit({"app.py": ""})
    author.git("push", "-q")
    author.agent(log.id, writes={"app.py": "fixed\n"})
    return log


@pytest.mark.parametrize("command", READING + WRITING)
@pytest.mark.slow
def test_a_command_takes_every_name(author, log, command):
    (subagent := log.child().user("Help")).store(author.home)
    other = author.session(title="Document the login page")
    author.dsh("save", "--all")
    (export,) = (path for path in author.exports() if "repair" in path.name.lower())
    if command in FIRST:
        author.dsh(*FIRST[command].format(log.id).split())
    author.write({"docs/page": "", "../bin/zed": "#!/bin/sh\n"})
    author.sh("chmod +x ../bin/zed")
    author.env["PATH"] = f"{author.root.with_name('bin')}:{author.env['PATH']}"
    options = [] if command in READING else ["-n", "--app", "zed"] if command == "open" else ["-n"]
    names = {
        "the whole id": (log.id, ""),
        "part of the id": (log.id[8:16], ""),
        "a subagent's id": (subagent.id, ""),
        "part of the title": ("login bug", ""),
        "words in another order": ("bug login repair", ""),
        "the file's name": (export.name, ""),
        "a relative path": (export.relative_to(author.root), ""),
        "a path from a subdirectory": (f"../{export.relative_to(author.root)}", "docs"),
        "an absolute path": (export, "docs"),
    }

    def finds_it(name, cwd):
        result = author.dsh(command, name, "--json", *options, cwd=cwd, status=None)
        return (
            result.status == 0 and other.id not in result.out and (log.id in result.out or command == "open")
        )

    assert [kind for kind, (name, cwd) in names.items() if not finds_it(name, cwd)] == []


@pytest.mark.parametrize("command", ["show", "load", "apply", "save", "delete", "archive"])
@pytest.mark.slow
def test_a_title_that_a_loaded_copy_shares_means_what_the_command_works_on(author, log, command):
    author.sh("git dsh save; git dsh push")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    teammate.dsh("load")
    (copy,) = stored_logs(teammate.home)

    result = teammate.dsh(command, TITLE, "--json", *([] if command == "show" else ["-n"])).json

    (found,) = result.get("results", [result])
    meant = log.id if command in ("show", "load", "apply") else copy
    assert copy != log.id and meant in found.values()


def test_a_conflict_marked_export_still_names_its_session(author):
    log = author.session()
    author.commit({"app.py": ""})
    author.git("push", "-q")
    author.agent(log.id, writes={"made": "x"})
    author.sh("git dsh save; git dsh push; sed -i '1i <<<<<<< HEAD' .dsh-sessions/*")
    author.write({".dsh-sessions/stray-login.json": "{"})

    assert author.dsh("rollback", "login", "-n", "--json").json["session"] == log.id
    assert "cannot be read" in author.dsh("retract", "stray-login.json", "--yes", status=3).err
    assert author.dsh("retract", author.exports()[0], "--yes", "--json").json["remote_refs"]


def test_a_titles_words_match_whole(repo):
    repo.session(title="Update the catalog address")

    assert "no session matches" in repo.dsh("purge", "add log", "--yes", status=3).err


def test_track_takes_a_short_id_for_its_session(repo):
    log = repo.session()

    repo.agent(log.id[-8:], "touch made")

    assert "made" in repo.dsh("changes", log.id).out
