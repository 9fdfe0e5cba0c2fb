"""Finding sessions by what was said, run or changed in them."""

import random
import string

import pytest

from tests.support.commands import found
from tests.support.logs import Log


def index_bytes(clone):
    return b"".join(path.read_bytes() for path in clone.root.glob(".git/dsh/search.db*"))


@pytest.fixture
def log(author):
    log = author.session("Why is the cache slow?")
    log.user("我们讨论一下缓存的惊群问题").assistant(["That is the thundering herd, Zanzibar."])
    log.tool("bash", {"command": "redis-cli flushall"}, "an output that is not searched").store(author.home)
    return log


@pytest.mark.parametrize("words", ["thundering herd", "HERDS thundering", "惊群", "缓存 herd", "redis-cli"])
def test_a_turn_is_found_by_its_prompt_answer_or_command(author, log, words):
    assert found(author, words) == [(log.id, 2)]


def test_results_are_ranked_filtered_and_up_to_date(author, log):
    other = author.session("The herd, the herd, the thundering herd", title="Stampede")
    author.agent(other.id, writes={"lock.py": "lock = 1\n"})

    assert found(author, "herd") == [(other.id, 1), (log.id, 2)]
    assert found(author, "herd", "--file", "lock.py") == found(author, "lock.py") == [(other.id, 1)]
    assert found(author, "herd", "--author", "nobody") == found(author, "herd", "--since", "2020-01-01") == []
    assert found(author, "群惊") == []
    other.user("And the wildebeest?").store(author.home)
    shown = author.dsh("search", "wildebeest").out
    assert all(part in shown for part in ("Stampede", "turn 2", "author", "1970", "And the wildebeest?"))


def test_any_words_are_text(author, log):
    chance = random.Random(1)
    pieces = ['"', "*", "^", "(", ")", ":", "-", "+", "{", " NEAR ", " OR ", " NOT ", "prompt:", "'", "\\"]
    for _ in range(12):
        assert found(author, "--", "absent" + "".join(chance.choices(pieces, k=4)) + " herd") == []
    assert found(author, '"thundering" (herd*') == [(log.id, 2)]


def test_the_index_holds_no_secret_and_survives_damage(author, log):
    token = "".join(random.Random(2).choices(string.ascii_lowercase + string.digits, k=30))
    log.user(f"export API_TOKEN={token}").store(author.home)
    assert found(author, token) == [] and token.encode() not in index_bytes(author)

    for damage in (b"junk", index_bytes(author)[:9000]):
        author.write({".git/dsh/search.db": damage})
        assert found(author, "herd") == [(log.id, 2)]


@pytest.mark.parametrize("command", ["purge", "retract"])
def test_purge_and_retract_take_the_text_out_of_the_file(author, log, command):
    if command == "retract":
        author.dsh("save")
    assert found(author, "zanzibar") and b"zanzibar" in index_bytes(author).lower()

    author.dsh(command, log.id, "--yes")

    assert b"zanzibar" not in index_bytes(author).lower() and found(author, "zanzibar") == []


def test_a_sealed_export_is_found_only_by_those_who_can_open_it(author, log):
    author.dsh("key")
    author.sh("sed -i /^seal/d .dsh-git.yaml; echo 'seal: true' >> .dsh-git.yaml")
    author.dsh("save")
    author.sh("rm -r $DSH_HOME/sessions")
    author.commit()
    author.git("push", "-q")

    assert found(author, "herd") == [(log.id, 2)]
    assert found(author.clone_as("outsider"), "herd") == []


def test_a_turn_that_a_continuation_inherited_is_given_once(author):
    (log := Log(author.root).user("A lone walrus")).store(author.home)
    author.dsh("save")
    author.continues(log.id, "More")

    assert len(found(author, "walrus")) == 1


def test_retracted_text_is_not_found_through_a_continuation(author, log):
    author.dsh("save")
    author.dsh("save", author.continues(log.id, "A walrus").id)
    author.sh("rm -r $DSH_HOME/sessions")
    assert found(author, "zanzibar")

    author.dsh("retract", log.id, "--yes")

    assert found(author, "zanzibar") == [] and found(author, "walrus")


def test_a_turn_that_is_found_can_be_shown_before_it_is_saved(author, log):
    author.dsh("save")
    log.user("A walrus").store(author.home)

    ((session, turn),) = found(author, "walrus")

    assert "A walrus" in author.dsh("show", session, "--turn", turn).out


def test_an_inherited_turn_is_found_under_its_own_author_while_that_export_is_here(author, log):
    author.sh("git dsh save; git add -A; git commit -qm Share; git push -q")
    later = (teammate := author.clone_as("teammate")).continues(log.id, "Go on")
    teammate.dsh("save")

    assert (
        found(teammate, "Zanzibar") == [(log.id, 2)]
        and found(teammate, "Zanzibar", "--author", "teammate") == []
    )

    teammate.sh("git rm -q $(git ls-files .dsh-sessions)")
    assert found(teammate, "Zanzibar") == [(later.id, 2)]


@pytest.mark.parametrize(
    "word", ["4821", "PR4821", "pr4821", "user", "UserName", "getusername", "server", "github", "pelican"]
)
def test_a_part_of_a_name_is_found_and_so_is_what_a_subagent_said(repo, word):
    log = repo.session("In PR4821 on GitHub, getUserName breaks HTTPServer")
    log.child().user("Look").assistant(["It is the pelican."]).store(repo.home)

    (hit,) = repo.dsh("search", word, "--json").json["results"]

    assert hit["session"] == log.id and word.lower() in hit["snippet"].lower()


def test_a_broken_policy_is_named_and_hides_no_session_once_it_is_mended(author, log):
    author.write({".dsh-git.yaml": "rules: [\n"})

    assert ".dsh-git.yaml" in author.dsh("search", "herd", status=3).err

    author.sh("rm .dsh-git.yaml")
    assert found(author, "herd") == [(log.id, 2)]


def test_indexing_starts_git_at_most_once_for_each_further_session(repo):
    def git_calls():
        trace = repo.user_home / "trace"
        trace.unlink(missing_ok=True)
        repo.dsh("search", "fix", env={"GIT_TRACE": str(trace)})
        return trace.read_text(encoding="utf-8").count("built-in: git")

    repo.session()
    for_one = git_calls()
    for _ in range(6):
        repo.session()

    assert git_calls() <= for_one + 5
