import base64
import json

import pytest

from tests.support.logs import Log
from tests.support.secrets import recoverable, token
from tests.support.systems import has_mode


@pytest.fixture
def sealed(author):
    author.commit({".dsh-git.yaml": "# ours\nseal: true\n", "app.py": "old\n"})
    author.dsh("key")
    author.commit()
    author.git("push", "-q")
    log = author.session(f"launch on Friday with {token()}", title="Secret plans")
    author.agent(log.id, writes={"app.py": "confidential line\n"})
    author.dsh("save")
    return log


def test_sealing_gives_away_no_title_text_or_patch_and_is_stable(author, sealed):
    before = author.tree(), author.git("for-each-ref", "refs/dsh")
    author.dsh("save")
    assert (author.tree(), author.git("for-each-ref", "refs/dsh")) == before
    author.dsh("push")

    everything = (author.objects("../origin.git") + author.exports()[0].name).lower()
    assert not any(word in everything for word in ("friday", "plans", "confidential"))
    assert "sealed, not scanned" in author.dsh("check", "--refs").out
    shown = author.dsh("show", sealed.id).out
    assert "Friday" in shown and not recoverable(token(), shown)
    assert author.read(".dsh-git.yaml").startswith("# ours\n")
    assert has_mode(author.user_home / ".config/dsh-git/key.json", 0o600)


def test_a_new_recipient_is_confirmed_first_and_until_then_is_told_whom_to_ask(author, sealed):
    author.dsh("push")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    assert "sealed" in teammate.dsh("list").out
    assert "sealed for author" in teammate.dsh("load", status=1).err

    teammate.sh("git dsh key; git commit -qam Key; git push -q")
    author.git("pull", "-q")
    assert "teammate" in author.dsh("save", status=3).err
    author.sh("git dsh save --yes; git dsh push")

    teammate.sh(f"git dsh fetch; git dsh load; git dsh apply {sealed.id} --yes")
    assert teammate.read("app.py") == "confidential line\n"


def test_an_envelope_passes_only_under_seal_and_plain_text_never_does(author, sealed):
    author.write({".dsh-sessions/plain.json": Log().user("Hi").text()})
    assert "not sealed" in author.dsh("check", status=1).out

    author.sh(": > .dsh-git.yaml; git commit -qm Unseal .dsh-git.yaml; git push -q")
    assert [one["message"] for one in author.dsh("check", "--json", status=1).json["problems"]] == [
        "sealed, not scanned"
    ]


def flipped(text):
    return ("B" if text[0] == "A" else "A") + text[1:]


@pytest.mark.parametrize(
    ("command", "change"),
    [
        (
            "check",
            lambda doc: {"ciphertext": [base64.b64encode(Log().user(token()).text().encode()).decode()]},
        ),
        ("check", lambda doc: {"ciphertext": ["plain words"]}),
        ("check", lambda doc: {"note": "extra"}),
        ("check", lambda doc: {"id": token()}),
        ("load", lambda doc: {"ciphertext": [flipped(doc["ciphertext"][0])]}),
        ("load", lambda doc: {"savedAt": 5}),
        ("load", lambda doc: {"nonce": flipped(doc["nonce"])}),
    ],
)
def test_a_tampered_envelope_is_refused(author, sealed, command, change):
    (path,) = author.exports()
    path.write_text(json.dumps(author.export() | change(author.export())), encoding="utf-8")

    author.dsh(command, path, status=1)


def test_turning_sealing_on_keeps_unpushed_plain_saves_from_leaving(author):
    author.session("launch on Friday")
    author.dsh("save")
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.dsh("key")

    author.sh("git dsh save; git dsh push")

    assert "Friday" not in author.objects("../origin.git")
    assert [path.name[:15] for path in author.exports()] == ["session-sealed-"]
