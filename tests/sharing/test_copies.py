"""What a save hid stays hidden: in later saves, in another log format, and in a rewound or forked session."""

import copy
import json
import time

import pytest

from tests.support.logs import Log, all_text, pieces, stored_logs
from tests.support.secrets import characters

SECRET, PRIVATE = characters(24), "The merger with Initech is on"


def ended(log):
    return log.assistant(["Done", "."]).add("turn/end", {"turn": log.turn})


def first_turn(repo, version=4):
    log = Log(repo.root, version=version).user(f"Globex says to try {SECRET} first")
    return ended(log.tool("bash", {"command": "python show.py notes.txt"}, PRIVATE))


def rewound(repo, session):
    return repo.dsh("rewind", session, "--to-turn", "1", "--keep-changes", "--yes", "--json").json["id"]


def forked(repo, log):
    fork = Log(repo.root, None, parentSession=log.id, isSeeded=True)
    fork.events, fork.turn = copy.deepcopy(log.events[:7]), 1
    ended(fork.user("Another way"))
    for event in fork.events[7:]:
        event["time"] = int(time.time() * 1000)
    fork.store(repo.home)
    return fork.id


def rewound_from_a_fork(repo, log):
    return rewound(repo, forked(repo, log))


COPIES = pytest.mark.parametrize(
    "make_copy",
    [lambda repo, log: rewound(repo, log.id), forked, rewound_from_a_fork],
    ids=["rewound", "forked", "both"],
)


def saved_text(repo, session):
    return all_text(json.loads(repo.read(repo.dsh("save", session, "--json").json["results"][0]["file"])))


def save_with_private_files_that_then_go(repo):
    repo.commit({".gitignore": ".env\nnotes.txt\n"})
    repo.write({".env": f"MY_SECRET={SECRET}\n", "notes.txt": PRIVATE})
    repo.dsh("save")
    repo.sh("rm .env notes.txt")


@COPIES
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_copy_hides_what_its_original_hid(repo, make_copy, is_edited):
    ended((log := first_turn(repo)).user("Go on")).store(repo.home)
    save_with_private_files_that_then_go(repo)
    repo.sh(f"sed -i s/{'Globex' if is_edited else 'Nobody'}/Somebody/ .dsh-sessions/*")
    session = make_copy(repo, log)

    for text in (saved_text(repo, session), saved_text(repo, session)):
        assert "says to try" in text and SECRET not in text and PRIVATE not in text
        assert ("Globex" in text) != is_edited and "Go on" not in text


@COPIES
def test_a_copy_hides_what_only_a_later_turn_of_its_unsaved_original_shows_to_be_secret(repo, make_copy):
    log = first_turn(repo).user("Which is it?").tool("bash", {"command": "printenv API_TOKEN"}, SECRET)
    ended(log).store(repo.home)

    assert SECRET not in saved_text(repo, make_copy(repo, log))


def test_a_fork_keeps_its_originals_seal(repo):
    (log := first_turn(repo)).store(repo.home)
    repo.sh("git dsh key; echo 'seal: true' >> .dsh-git.yaml; git dsh save --yes; rm .dsh-git.yaml")

    assert "Globex" not in saved_text(repo, forked(repo, log))


def migrated(repo, log):
    later = first_turn(repo)
    later.header["id"] = log.id
    ended(later.user("Go on")).store(repo.home)
    assert len(stored_logs(repo.home)) == 1


def test_what_was_hidden_stays_so_after_the_host_has_migrated_the_log(repo):
    (log := first_turn(repo, version=0)).store(repo.home)
    save_with_private_files_that_then_go(repo)
    migrated(repo, log)

    text = saved_text(repo, log.id)

    assert "Go on" in text and SECRET not in text and PRIVATE not in text


@pytest.mark.parametrize("is_migrated", [True, False])
def test_edits_are_not_laid_over_a_log_that_is_no_longer_the_same(repo, is_migrated):
    (log := first_turn(repo, version=0)).store(repo.home)
    repo.sh("git dsh save; sed -i s/Globex/Somebody/ .dsh-sessions/*")
    if is_migrated:
        migrated(repo, log)
    else:
        other = Log(repo.root, version=0, id=log.id)
        ended(ended(other.user("As a backup has it")).user("Go on")).store(repo.home)

    assert "--afresh" in repo.dsh("save", status=1).err
    assert "Go on" not in repo.exports()[0].read_text()


@pytest.mark.parametrize("version", [0, 4])
def test_a_hidden_word_stays_hidden_once_a_later_turn_uses_it_as_a_word(repo, version):
    log = Log(repo.root, version=version).user("DB_PASSWORD=marmalade")
    log.assistant(pieces("I will try marmalade first")).store(repo.home)
    repo.dsh("save")
    log.user(f"the marmalade service is down, token={SECRET}").store(repo.home)

    text = saved_text(repo, log.id)

    assert text.count("marmalade") == 1 and "the marmalade service" in text and SECRET not in text
    assert not repo.dsh("save", "--json").json["results"][0]["changed"]
