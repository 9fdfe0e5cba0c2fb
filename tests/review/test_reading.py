"""What a reviewer reads."""

import pytest

from tests.support.logs import Log


@pytest.fixture
def log(author):
    author.commit({"app.py": "retries = 1\n"})
    log = author.session("Retry more").tool("read", {"file_path": "app.py"}, "a long file read\n" * 500)
    log.tool("edit", {"file_path": "app.py", "old_string": "retries = 1", "new_string": "retries = 3"}, "ok")
    log.user("Now tidy up").assistant(["Tidied", "."]).store(author.home)
    author.agent(log.id, writes={"app.py": "retries = 3\n"})
    author.agent(log.id, "echo 'by_shell = 1' >> app.py")
    return log


def test_the_brief_of_an_unsaved_session_has_prompts_answers_and_diffs_but_no_file_reads(author, log):
    brief = author.dsh("show", log.id, "--brief").out

    places = [brief.rindex(text) for text in ("Retry more", "+retries = 3", "Tidied.", "+by_shell = 1")]
    assert places == sorted(places) and "app.py" in brief[: places[0]] and "long file read" not in brief
    second = author.dsh("show", log.id, "--brief", "--turn", "2").out
    assert "+by_shell" in second and "retries = 1" not in second and author.exports() == []


def test_without_the_ref_the_logs_own_edits_are_shown_as_partial(author, log):
    author.dsh("save")
    author.commit()
    author.git("push", "-q")
    teammate = author.clone_as("teammate")

    diff, brief = teammate.dsh("diff", log.id), teammate.dsh("show", log.id, "--brief").out

    assert "+retries = 3" in diff.out and "git dsh push" in diff.err and "untracked" not in diff.text
    assert "+retries = 3" in brief and "partial" in brief and "by_shell" not in brief


def test_an_export_takes_one_line_in_git_grep_and_still_has_a_diff(author, log):
    author.dsh("save")
    author.commit()

    assert len(author.git("grep", "retries", "--", ".dsh-sessions")) < 200
    assert "+" in author.git("show") and "Retry more" in author.git("show", ".dsh-sessions")


def test_a_transcript_goes_through_gits_pager_on_a_terminal(author, log):
    author.git("config", "--global", "core.pager", "sed s/^/paged:/")

    command = f"git dsh show {log.id} --markdown"
    on_terminal = author.run("script", "-qec", command, "/dev/null", env={"PAGER": "cat"}).out

    assert "paged:" in on_terminal and "paged:" not in author.dsh("show", log.id, "--markdown").out


def test_caches_take_one_line(author, log):
    author.agent(log.id, "mkdir __pycache__; for n in 1 2 3 4; do echo > __pycache__/$n.pyc; done")

    shown = author.dsh("changes", log.id).out

    assert ".pyc" not in shown and shown.count("caches") == 1


@pytest.mark.parametrize("named", [r"C:\work\app\src\app.py", "C:/work/app/src/app.py", r"src\app.py"])
def test_an_edit_that_was_made_on_windows_has_its_path_in_the_repository(repo, named):
    log = Log(r"C:\work\app").user("Retry more")
    log.tool("edit", {"file_path": named, "old_string": "retries = 1", "new_string": "retries = 3"}, "ok")
    repo.write({".dsh-sessions/theirs.json": log.text()})

    assert [file["path"] for file in repo.dsh("diff", log.id, "--json").json["files"]] == ["src/app.py"]
