"""A team's week: three clones, two host releases and a bare remote, on Click's source."""

import shutil
from pathlib import Path

import click

from tests.conftest import RELEASES
from tests.support.commands import found, is_blamed, linked, loaded, rows
from tests.support.hosts import Acp
from tests.support.model import Reply, bash


def turn(release, clone, model, prompt, command, session=None):
    model.script = {prompt: [bash(command), Reply(f"Finished with {prompt}.")]}
    with Acp(release, clone, model) as host:
        host.resume(session) if session else (session := host.new())
        host.prompt(session, prompt)
    return session


def load(release, clone, model, source):
    with Acp(release, clone, model) as host:
        host.prompt(host.new(), "Hello")
    return clone.dsh("load", source, "--json").json["results"][0]["id"]


def test_a_week(author, model):
    older, newer = next(release for release in RELEASES if release.format), RELEASES[-1]
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(click.__file__).parent, author.root / "click", ignore=skipped)
    author.dsh("install", "--auto")
    author.commit()
    author.git("push", "-q")
    manual, third = author.clone_as("manual"), author.clone_as("third")
    manual.dsh("install")
    third.dsh("install", "--auto")

    # An agent commits on a feature branch, which is rebased on a colleague's work.
    author.git("switch", "-qc", "retries")
    edit = "sed -i '1a RETRIES = 3' click/globals.py && git commit -qam Retries"
    first = turn(newer, author, model, "thundering herd", edit)
    manual.sh("sed -i '1a BY_A_PERSON = 1' click/core.py; git commit -qam Mine; git push -q")
    author.sh("git pull -q --rebase origin main; git switch -q main; git merge -q retries; git push -q")

    # A handoff to an older host, without --auto: committed first, squashed, and saved afterwards.
    manual.sh("git pull -q; git switch -qc jitter")
    second = load(older, manual, model, first)
    turn(older, manual, model, "add jitter", "sed -i '1a JITTER = 0.5' click/types.py", second)
    manual.sh("git commit -qam Jitter; git switch -q main; git merge -q --squash jitter; git commit -qm S")
    manual.sh(f"git dsh save {second}; git add -A; git commit -qm Session; git push -q; git dsh push")

    # Its return, and a split: the third person continues the same session.
    ends = []
    for clone, name in ((author, "backoff"), (third, "deadline")):
        clone.git("pull", "-q")
        ends.append(load(newer, clone, model, second))
        turn(newer, clone, model, f"add {name}", f"echo '{name} = 2' > click/{name}.py", ends[-1])
        assert "thundering herd" in model.last_history and "add jitter" in model.last_history
        clone.commit()
    for clone in (author, third):
        clone.sh("git pull -q --rebase; git push -q")

    assert len(author.exports()) == 1  # Only the one that was saved by hand.
    (fresh := author.clone_as("fresh")).dsh("fetch")
    places = {"globals.py:2": first, "types.py:2": second, "backoff.py:1": ends[0], "deadline.py:1": ends[1]}
    for place, session in places.items():
        assert is_blamed(fresh, session, f"click/{place}")
        assert not is_blamed(fresh, session, "click/core.py:2")
        assert fresh.read(f"click/{place[:-2]}").split("\n")[int(place[-1]) - 1] in (
            fresh.dsh("show", session, "--brief").out
        )
    assert {session.removeprefix("session-") for session in linked(fresh)} == {
        session.removeprefix("session-") for session in places.values()
    }
    assert [turn for _, turn in found(fresh, "thundering", "--file", "click/globals.py")] == [1]
    assert found(fresh, "deadline")[0] == (ends[1], 3) and rows(fresh)[second]["has_split"]
    assert sorted(loaded(fresh)) == sorted(ends)
    fresh.dsh("check")
