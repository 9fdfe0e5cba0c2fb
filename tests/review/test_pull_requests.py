"""Reviewing a change with its sessions: `show A..B`, forks, branches, `blame` and the CI templates."""

import re
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from dsh_git.review import stories
from dsh_git.review.stories import StorySession, StoryTurn
from tests.conftest import PROJECT
from tests.support.clones import Clone
from tests.support.logs import Log
from tests.support.secrets import token
from tests.support.working import Worked, sessions_on

CODE = "".join(f"line_{number} = {number}\n" for number in range(12))
FORK = "../fork.git"


@pytest.fixture
def base(author):
    author.commit({"app.py": CODE})
    author.git("push", "-q")
    return author


def work_on_feature(clone, title="Step 1: tidy src/click"):
    clone.git("switch", "-qc", "feature")
    worked = Worked(clone, title)
    worked.turn("WHY do logins fail?")
    worked.turn("RETRY three times", "sed -i 's/line_2 = 2/retries = count(3)/' app.py")
    worked.turn("LETTER", "echo 'Dear Globex, we regret' > letter.txt")
    worked.turn("TIMEOUT too", "echo 'timeout = seconds(5)' >> app.py")
    clone.sh("rm letter.txt; printf 'by_hand = one()\\n\\nalso_by_hand = two()\\n' >> app.py")
    return worked


@pytest.fixture
def contributor(base):
    """Their origin is a fork, and their sessions go with their pushes."""
    base.git("clone", "-q", "--bare", "../origin.git", FORK)
    clone = base.clone_as("contributor")
    clone.git("remote", "set-url", "origin", FORK)
    clone.dsh("install", "--no-host", "--auto")
    return clone


def pull_request(base, contributor):
    contributor.sh("git add -A; git commit -qm Feature; git push -q origin feature")
    base.git("fetch", "-q", FORK, "feature:pr")


def test_a_range_is_told_on_one_screen(base):
    worked = work_on_feature(base)
    base.commit()

    shown = base.dsh("show", "main..feature").out

    assert f"{worked.id[-8:]}  Step 1: tidy src/click  (author, 3 of 4 turns)" in shown
    assert re.search("WHY.*RETRY.*Done with RETRY.*\\+1 -1 app.py.*TIMEOUT", shown, re.DOTALL)
    assert "LETTER" not in shown and "Globex" not in shown
    assert shown.endswith("  app.py: 14-16\n") and shown.count("\n") < 24


def test_a_forks_sessions_are_read_and_loaded_but_never_pushed_on(base, contributor):
    worked = work_on_feature(contributor)
    pull_request(base, contributor)
    assert "0 sessions" in base.dsh("show", "main..pr").out

    assert "Fetched 1 new" in base.dsh("fetch", FORK).out

    assert re.search(r"src/click  \(contributor, 20\d\d-", base.dsh("log", "main..pr").out)
    assert "RETRY three times" in base.dsh("show", "main..pr").out
    assert base.dsh("load", "pr", "--json").json["results"][0]["source"] == worked.id
    base.dsh("install", "--no-host", "--auto")
    base.sh("git merge -q pr; git push -q; git dsh push; git dsh push " + worked.id)
    assert "fork" in base.dsh("retract", worked.id, "--keep", "--yes", status=3).err
    assert "not yours to push" in base.sh("git push -q --mirror", status=1).text
    assert not sessions_on(base)


def test_a_fork_cannot_replace_a_session_of_the_teams(base, contributor):
    log = base.session("The real prompt")
    base.dsh("push", "--save", log.id, "--yes")
    forged = Log(contributor.root, id=log.id).user("The forged prompt").assistant(["Done"])
    forged.store(contributor.home)
    contributor.dsh("push", "--save", log.id, "--yes")
    teammate = base.clone_as("teammate")

    teammate.sh(f"git dsh fetch {FORK}; git dsh fetch")

    assert "The real prompt" in teammate.dsh("show", log.id).out


def test_a_forks_ref_cannot_claim_another_sessions_id_or_stop_a_push(base, contributor):
    log = base.session("The real prompt")
    base.sh("git dsh install --no-host; git dsh save; git add -A; git commit -qm Session")
    Log(contributor.root, id=log.id).user("The forged prompt").assistant(["Done"]).store(contributor.home)
    contributor.sh(
        f"git dsh save; git push -q --no-verify origin refs/dsh/sessions/{log.id}:refs/dsh/sessions/other"
    )

    base.dsh("fetch", FORK)

    assert "The real prompt" in base.dsh("show", log.id).out
    base.git("push", "-q")


def retracted_in_a_branch(base):
    worked = work_on_feature(base)
    base.sh("git dsh save; git add -A; git commit -qm Feature; git push -q origin feature; git dsh push")
    base.dsh("retract", worked.id, "--yes")
    return worked


def test_a_retracted_session_is_not_read_from_an_old_commit(base):
    retracted_in_a_branch(base)
    base.sh("git rm -qr .dsh-sessions; git commit -qm Drop; git push -q origin feature")
    teammate = base.clone_as("teammate", "--branch", "feature")
    teammate.dsh("fetch")

    for words in ("blame app.py", "log", "show origin/main..HEAD"):
        assert not re.search("RETRY|tidy", teammate.dsh(*words.split()).out)


def test_a_fork_that_cannot_be_reached_is_named_without_its_password(base):
    secret = token()

    result = base.dsh("fetch", f"file://ann:{secret}@/nowhere.git", status=3)

    assert result.err.startswith("error: could not reach the remote file:///nowhere.git")


def test_a_line_that_a_session_only_indented_is_not_said_to_be_someone_elses(base):
    base.git("switch", "-qc", "feature")
    Worked(base).turn("GUARD", "sed -i 's/line_2 = 2/if is_ready(server):\\n    line_2 = 2/' app.py")
    base.sh("sed -i 's/line_9 = 9/    line_9 = 9/' app.py; git commit -qam Guard")

    assert base.dsh("show", "main..feature", "--json").json["unexplained"] == {"app.py": [[11, 11]]}


def test_a_clone_that_has_fetched_no_session_is_told_so(base):
    base.dsh("install", "--no-host", "--auto")
    work_on_feature(base)
    base.sh("git commit -qam Feature; git push -q origin feature")
    reviewer = base.clone_as("reviewer")

    assert "git dsh fetch" in reviewer.dsh("show", "main..origin/feature").err
    reviewer.dsh("fetch")
    assert not reviewer.dsh("show", "main..origin/feature").err


def test_a_story_has_each_turn_once_and_a_continuation_after_its_original():
    def told(name, prompts, first=1, continues=""):
        turns = [StoryTurn(number, text, "Done", [], False) for number, text in enumerate(prompts, first)]
        return StorySession(name, turns=turns, continues=continues)

    original = told("z", ["one"])
    rewound = told("y", ["one", "again"])
    continued = told("a", ["two"], first=2, continues="z")

    assert stories.in_order([continued, original]) == [original, continued]
    assert stories.in_order([original, rewound]) == [original, told("y", ["again"], first=2)]


def test_an_export_in_a_fetched_commit_is_read_with_no_checkout(base, contributor):
    contributor.git("switch", "-qc", "feature")
    arguments = {"file_path": "app.py", "old_string": "line_2 = 2", "new_string": "retries = count(3)"}
    log = Log(contributor.root).user("RETRY").tool("edit", arguments, "ok").assistant(["Done."])
    log.store(contributor.home)
    contributor.write({"app.py": CODE.replace("line_2 = 2", "retries = count(3)")})
    contributor.dsh("save")
    pull_request(base, contributor)

    assert "Fix the login bug" in base.dsh("log", "main..pr").out
    story = base.dsh("show", "main..pr", "--json").json
    assert story["sessions"][0]["turns"][0]["prompt"] == "RETRY" and story["unexplained"] == {}
    assert "RETRY" in base.dsh("show", log.id[-8:]).out
    assert base.dsh("load", "main..pr", "--json").json["results"][0]["source"] == log.id


def test_a_branch_with_no_session_is_said_to_have_none_unless_it_is_a_title_too(base):
    log = base.session()
    base.sh("git dsh save; git branch login; git branch other")

    assert base.dsh("load", "login", "--json").json["results"][0]["source"] == log.id
    assert "is behind other" in base.dsh("load", "other", status=None).err
    assert "nowhere" in base.dsh("show", "main..nowhere", status=3).err


def test_a_sparse_clone_loads_the_exports_of_its_commit(base):
    base.session()
    base.sh("git dsh save; git add -A; git commit -qm Session; git push -q")
    teammate = base.clone_as("teammate", "--sparse")

    assert not teammate.exports() and "Loaded" in teammate.dsh("load").out


def test_session_text_in_markdown_is_as_typed_and_does_nothing(base):
    base.git("switch", "-qc", "feature")
    hostile = (
        "@everyone see #1 ![x](http://x.example/a.png)\n```\n/approve\n```\r/merge\n</details><img src=x>"
    )
    worked = Worked(base, "Ask @everyone about #1")
    worked.turn(hostile, "printf 'value = compute(1)\\n/approve\\n' > '@team `x`.py'")
    base.commit({"@hand_written_.py": "by_hand = one()\n"})

    for name in ("main..feature", worked.id):
        text = base.dsh("show", name, "--markdown").out
        page = MarkdownIt().render(text)
        outside_code = re.sub(r"(?s)<code.*?</code>", "", page)
        assert not re.search("@|#1|<img|<a ", outside_code) and not re.search(r"(?m)^/", text)
        assert "\n```\n/approve\n```\n" in page


def test_a_plain_title_stands_in_markdown_as_typed(base):
    worked = work_on_feature(base)

    assert base.dsh("show", worked.id, "--markdown").out.startswith("# Step 1: tidy src/click\n")


@pytest.mark.parametrize("size", [1000, 3000, 9000, 30_000])
def test_markdown_fits_its_size_and_says_what_it_cut(base, size):
    base.git("switch", "-qc", "feature")
    worked = Worked(base)
    for number in range(4):
        worked.turn("请修复 " * 300, f"seq -f 'value_%g = compute({number})' 300 > file{number}.py")
    base.commit()

    text = base.dsh("show", "main..feature", "--markdown", "--max-size", size).out

    assert size // 4 < len(text.encode()) <= size and "diffs left out" in text
    assert ("messages shortened" in text) == (size < 30_000)


@pytest.mark.parametrize("why", ["sealed", "private"])
def test_a_session_that_is_not_for_everyone_gives_only_its_id(base, why):
    worked = work_on_feature(base)
    seal = "git dsh key; echo 'seal: true' >> .dsh-git.yaml; git dsh save --yes"
    base.sh(seal if why == "sealed" else f"git dsh save --never {worked.id}")
    base.commit()

    text = base.dsh("show", "main..feature", "--markdown").out

    assert f"`{worked.id[-8:]}` ({why})" in text and "RETRY" not in text and "tidy" not in text


def template_scripts():
    action = yaml.safe_load((PROJECT / "hooks/github-action/action.yml").read_text(encoding="utf-8"))
    job = yaml.safe_load((PROJECT / "hooks/gitlab-ci.yml").read_text(encoding="utf-8"))["dsh-git-check"]
    return {"github": action["runs"]["steps"][-1]["run"], "gitlab": job["script"][0]}


def run_template(base, forge, **options):
    """Run one in a fresh clone, for the fork's pull request. Returns the summary."""
    runner = Clone(base.root.parent / "runner")
    runner.sh(f"git clone -q ../origin.git .; git fetch -q {FORK} feature; git checkout -q FETCH_HEAD")
    (base.root.parent / "dsh-git").symlink_to(sys.prefix)
    start, head = runner.git("rev-parse", "origin/main", "HEAD").split()
    env = {
        "RANGE": f"{start}..{head}",
        "HEAD_REPOSITORY": FORK,
        "RUNNER_TEMP": str(base.root.parent),
        "SUMMARY": "true",
        "GITHUB_STEP_SUMMARY": "dsh-sessions.md",
        "CI_PIPELINE_SOURCE": "merge_request_event",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": start,
        "CI_COMMIT_SHA": head,
        "CI_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2",
        "CI_MERGE_REQUEST_SOURCE_PROJECT_URL": FORK.removesuffix(".git"),
        "CI_DEFAULT_BRANCH": "main",
        "DSH_GIT_SUMMARY": "true",
    }
    runner.sh(template_scripts()[forge], env=env, **options)
    return runner.read("dsh-sessions.md") if runner.exists("dsh-sessions.md") else None


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_template_writes_the_story_of_a_forks_pull_request(base, contributor, forge):
    work_on_feature(contributor)
    pull_request(base, contributor)

    summary = run_template(base, forge)

    assert "### Step 1: tidy src/click" in summary and "RETRY three times" in summary
    assert "<details>" in summary and "+retries = count(3)" in summary


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_template_writes_nothing_when_a_save_in_the_fork_has_a_secret(base, contributor, forge):
    worked = work_on_feature(contributor)
    pull_request(base, contributor)
    ref = f"refs/dsh/sessions/{worked.id}"
    leak = contributor.git("commit-tree", "-p", ref, "-m", token(), f"{ref}^{{tree}}")
    contributor.git("push", "-q", "--no-verify", "origin", f"{leak}:{ref}")

    assert run_template(base, forge, status=1) is None


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_template_does_not_publish_a_retracted_session_from_a_forks_branch(base, contributor, forge):
    retracted_in_a_branch(base)
    base.git("push", "-q", "--no-verify", FORK, "feature")

    summary = run_template(base, forge)

    assert "(retracted)" in summary and "RETRY" not in summary


def test_blame_annotates_every_line_or_some(base):
    worked = work_on_feature(base)
    commit = base.commit()
    worked.turn("MORE", "echo 'limit = megabytes(20)' >> app.py")
    name = worked.id[-8:]

    blamed = base.dsh("blame", "app.py", "--json").json

    assert {row["line"]: row["turn"] for row in blamed["lines"] if row["session"]} == {3: 2, 13: 4, 17: 5}
    assert [row["prompt"] for row in blamed["turns"]] == ["RETRY three times", "TIMEOUT too", "MORE"]
    assert base.dsh("blame", "-L", "13,+2", "-L17", "app.py").out.splitlines()[:3] == [
        f"{commit[:8]} ({name}:4 13) timeout = seconds(5)",
        f"{commit[:8]} (           14) by_hand = one()",
        f"00000000 ({name}:5 17) limit = megabytes(20)",
    ]
    for span in ("40,50", "0,3", "x", "3,+0"):
        base.dsh("blame", "-L", span, "app.py", status=2)


def test_what_is_remembered_of_a_session_follows_what_it_hides(base):
    worked = work_on_feature(base)
    base.dsh("save")
    commands = [("blame", "app.py"), ("changes", worked.id), ("show", worked.id, "--brief")]
    assert all("RETRY three" in base.dsh(*words).out for words in commands * 2)

    base.dsh("save", worked.id, "--hide", "RETRY three")

    assert not list((base.root / ".git/dsh").glob("readings/*"))
    assert not any("RETRY three" in base.dsh(*words).out for words in commands)
    base.dsh("purge", worked.id, "--yes", "--keep-changes")
    assert not list((base.root / ".git/dsh").glob("readings/*"))


def test_a_committed_export_is_folded_and_takes_one_line_unless_it_is_named(base):
    work_on_feature(base)
    base.dsh("save")
    base.commit()
    (export,) = base.exports()

    whole = base.git("diff", "main...feature")

    assert "RETRY" not in whole and len(re.findall(r'(?m)^\+session \w{8} "Step 1.*4 turns', whole)) == 1
    assert "RETRY" in base.git("diff", "main...feature", "--", export)
    assert "RETRY" in base.git("log", "-p", ".", cwd=".dsh-sessions")
    folded = base.git("check-attr", "--cached", "linguist-generated", "gitlab-generated", "--", export)
    assert folded.count(": set") == 2


@pytest.mark.parametrize(("source", "is_marked"), [("dsh-rewind", True), ("compact", False)])
def test_a_turn_that_a_plugin_has_withdrawn_is_marked(repo, source, is_marked):
    log = Log(repo.root).user("One").assistant(["Yes"])
    start = len(log.events)
    log.user("Two").assistant(["No"])
    note = {"role": "user", "id": "r", "source": {"kind": "plugin", "plugin": source}, "content": []}
    log.add("user/message", note)
    log.events[-1]["surfaceOp"] = {"op": "replace", "start": start, "end": len(log.events) - 2}
    log.store(repo.home)

    shown = repo.dsh("show", log.id, "--transcript").out

    assert "== Turn 1 ==" in shown and ("Turn 2 (withdrawn by a rewind)" in shown) == is_marked
    assert ("withdrawn by a rewind" in repo.dsh("show", log.id, "--html").out) == is_marked


def test_the_help_opens_with_the_commands_of_an_ordinary_day(repo):
    first = repo.dsh("-h").out.partition("Every day:\n")[2].partition("\n\n")[0]

    assert re.findall(r"(?m)^  (\w+)", first) == ["install", "save", "load", "show", "rollback", "status"]


def test_a_session_has_one_short_name_in_all_output(base):
    worked = work_on_feature(base)
    base.commit()
    commands = ["save", "push", "sessions", "list", "log", "blame app.py:3", "show X", "show X --turn 9"]
    commands += ["rollback X -n", "retract X -n"]

    for words in commands:
        text = base.dsh(*words.replace("X", worked.id).split(), status=None).text
        assert worked.id[-8:] in text and worked.id not in text, words
