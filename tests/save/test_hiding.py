"""What a save has hidden stays hidden: in later saves, on other branches, in new clones and on the remote."""

import json

import pytest

from dsh_git import refs
from dsh_git.compression import zstd
from tests.support.logs import Log, all_text, pieces, stored_logs
from tests.support.secrets import characters

VALUE = characters(20) + "7Q"  # Nothing tells that it is a secret, until something names it.
RULE = "rules:\n  - kind: ticket\n    pattern: 'TCK-[0-9]{6}'\n"


def remote_text(clone):
    """All that has ever reached the remote, with the pieces of each stream joined."""
    objects = clone.objects("../origin.git")
    names = clone.git("cat-file", "--batch-all-objects", "--batch-check", cwd="../origin.git").splitlines()
    blobs = [
        clone.git("cat-file", "blob", row.split()[0], cwd="../origin.git") for row in names if " blob " in row
    ]
    return objects + all_text([json.loads(blob) for blob in blobs if blob.startswith("{")])


def turn(log, clone, prompt, answer="Done"):
    log.user(prompt).assistant(pieces(answer, 3)).add("turn/end", {"turn": log.turn})
    log.store(clone.home)
    return log


def saved_state(clone):
    (row,) = clone.dsh("sessions", "--json").json["sessions"]
    return row["saved"]


def test_a_secret_that_a_later_turn_names_leaves_in_no_save(author):
    log = author.session(f"Try {VALUE}")
    author.dsh("save")
    turn(log, author, f"DB_PASSWORD={VALUE}")

    author.dsh("save")
    author.dsh("push")

    assert VALUE not in remote_text(author)
    assert author.git("rev-list", "--count", f"refs/dsh/sessions/{log.id}", cwd="../origin.git") == "1"


def test_a_secret_that_is_named_after_it_was_pushed_is_reported(author):
    log = author.session(f"Try {VALUE}")
    author.sh("git dsh save; git dsh push")
    turn(log, author, f"DB_PASSWORD={VALUE}")

    told = author.dsh("save").text
    author.dsh("push")

    assert "otate" in told and f"git dsh retract --keep {log.id[-8:]}" in told
    assert "retract" in author.dsh("check", "--refs", status=1).text
    author.dsh("retract", log.id, "--keep", "--yes")
    author.dsh("check", "--refs")


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("how", ["by hand", "by option"])
def test_a_name_goes_from_streams_titles_subagents_the_file_name_and_patches(author, version, how):
    log = turn(Log(author.root, "Write to Zorblax", version), author, "Ask Zorblax", "I asked ZORBLAX today")
    log.child().user("Find zorblax").store(author.home)
    author.agent(log.id, "echo 'owner = Zorblax' >> README")
    author.dsh("save")

    if how == "by hand":
        author.sh("sed -i 's/Ask Zorblax/Ask someone/' .dsh-sessions/*")
    author.dsh("save", *["--hide", "Zorblax"] * (how == "by option"))
    turn(log, author, "And Zorblax again")
    author.dsh("save")
    author.dsh("push")

    assert "zorblax" not in (remote_text(author) + author.exports()[0].name).lower()
    assert "And [REDACTED:hidden:1] again" in remote_text(author)


def test_an_older_branch_brings_nothing_back(repo):
    log = repo.session("Ask Zorblax")
    repo.dsh("save")
    repo.commit()
    repo.git("branch", "older")
    repo.sh("sed -i s/Zorblax/someone/ .dsh-sessions/*")
    repo.dsh("save")
    repo.commit()
    repo.git("switch", "-q", "older")

    turn(log, repo, "More")
    repo.dsh("save")

    assert "Ask someone" in all_text(repo.export()) and "Zorblax" not in all_text(repo.export())


def test_afresh_asks_before_it_brings_back_a_removal_and_never_brings_back_a_secret(repo):
    repo.write({".git/info/exclude": ".env\n", ".env": f"API_SECRET={VALUE}\n"})
    repo.session(f"Ask Zorblax for {VALUE}")
    repo.dsh("save", "--hide", "Zorblax")
    repo.sh("rm .env")

    assert "would bring back" in repo.dsh("save", "--afresh", status=3).err
    assert "Zorblax" not in all_text(repo.export())
    assert "brought back" in repo.dsh("save", "--afresh", "--yes").out

    assert "Ask Zorblax for [REDACTED:" in all_text(repo.export())


def test_a_rule_holds_in_a_new_clone_whose_policy_lacks_it(author):
    author.write({".dsh-git.yaml": RULE})
    log = author.session("See TCK-123456")
    author.sh("git dsh save; git dsh push")
    laptop = author.clone_as("author", folder="laptop")

    laptop.dsh("fetch")
    turn(log, author, "And TCK-654321")
    laptop.dsh("save", log.id)

    assert "TCK-6" not in all_text(laptop.export()) and "And [REDACTED:ticket:2]" in all_text(laptop.export())


def test_a_file_that_is_ignored_after_the_save_is_withheld_from_the_push(author):
    author.write({"draft.txt": "Dear Zorblax, hello\n"})
    log = author.session().tool("read", {"file_path": "draft.txt"}, "1: Dear Zorblax, hello")
    log.store(author.home)
    author.dsh("save")
    assert "Zorblax" in all_text(author.export())

    author.write({".gitignore": "draft.txt\n"})
    author.dsh("push")

    assert "Zorblax" not in remote_text(author) + all_text(author.export())


def test_a_loaded_copy_of_a_sealed_session_stays_sealed_once_the_policy_stops_sealing(author):
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.dsh("key")
    log = author.session("Launch on Friday")
    author.sh("git dsh save --yes; git dsh push; rm -r .dsh-sessions")
    copy = author.continues(log.id, "Or Monday")
    author.sh("rm .dsh-git.yaml")

    author.dsh("save", copy.id, "--yes")
    author.dsh("push")

    assert "ciphertext" in author.export()
    assert "Friday" not in remote_text(author) and "Monday" not in remote_text(author)


@pytest.mark.parametrize("version", [0, 4])
def test_a_hidden_turn_leaves_no_call_no_patch_and_no_subagent(author, version):
    log = turn(Log(author.root, version=version), author, "First")
    author.agent(log.id, "echo kept >> README")
    log.user("About Zorblax").tool("bash", {"command": "look Zorblax"}, "Zorblax is here")
    log.assistant(pieces("Zorblax was found")).add("turn/end", {"turn": 2})
    author.agent(log.id, "echo Zorblax >> README")
    turn(log, author, "Third")

    author.dsh("save", "--hide-turn", "2")
    turn(log, author, "Fourth")
    author.sh("git dsh save; git dsh push")

    assert "Zorblax" not in remote_text(author)
    assert all(word in remote_text(author) for word in ("First", "+kept", "Third", "Fourth"))
    assert not [event for event in author.export()["events"] if event["type"].startswith("tool/")]


def test_the_state_is_true_after_the_last_turns_are_cut_off_and_after_a_retraction(author):
    log = turn(turn(Log(author.root), author, "First"), author, "Second")
    author.dsh("save")
    export = author.export()
    kept = [event["seq"] for event in export["events"] if event["type"] == "turn/start"][1]
    author.exports()[0].write_text(
        json.dumps(export | {"events": export["events"][:kept], "eventCount": kept}), encoding="utf-8"
    )

    author.dsh("save")
    assert saved_state(author) == "yes" and "Second" not in all_text(author.export())
    author.dsh("push")
    author.dsh("retract", log.id, "--yes")
    assert saved_state(author) == "retracted"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--hide", "Nobody"], "nowhere"), (["--hide", " "], "nowhere"), (["--hide-turn", "7"], "turn 7")],
)
def test_hiding_what_is_not_there_is_refused_and_saves_nothing(repo, options, cause):
    repo.session()

    result = repo.dsh("save", *options, status=None)

    assert result.status != 0 and cause in result.err and not repo.exports()


def test_an_outgoing_commit_with_an_earlier_file_is_stopped(author):
    author.dsh("install", "--no-host")
    author.session("Ask Zorblax")
    author.dsh("save")
    author.commit()
    author.dsh("save", "--hide", "Zorblax")
    author.commit()

    assert "hid" in author.run("git", "push", status=1).err
    author.sh("git reset -q --soft origin/main; git commit -qm Both; git push -q")

    assert "Zorblax" not in remote_text(author)


def hide_a_name_and_a_turn(author):
    author.write({".git/info/exclude": ".env\n", ".env": f"API_SECRET={VALUE}\n"})
    log = turn(turn(Log(author.root), author, f"Ask Zorblax for {VALUE}"), author, "An aside")
    author.dsh("save", "--hide", "Zorblax", "--hide-turn", "2")
    author.sh("rm .env")
    return turn(log, author, f"Zorblax and {VALUE} again")


def assert_still_hidden(text):
    assert "again" in text and not any(hidden in text for hidden in ("Zorblax", VALUE, "aside"))


def test_a_clone_that_has_no_save_of_a_session_keeps_what_another_clone_hid(author):
    log = hide_a_name_and_a_turn(author)
    laptop = author.clone_as("author", folder="laptop")

    laptop.dsh("save", log.id)

    assert_still_hidden(all_text(laptop.export()))


def test_a_save_that_cannot_be_read_gives_no_secret_back(author):
    log = hide_a_name_and_a_turn(author)
    author.exports()[0].write_text("{", encoding="utf-8")
    author.git("update-ref", "-d", f"refs/dsh/sessions/{log.id}")

    (saved,) = author.dsh("save", "--afresh", "--yes", "--json").json["results"]

    assert "Zorblax and [REDACTED:" in author.read(saved["file"])


@pytest.mark.parametrize("teammate_does", ["retract", "put back", "forge places"])
def test_nothing_that_a_teammate_pushes_brings_anything_back(author, teammate_does):
    author.commit({".dsh-git.yaml": "store: ref\n"})
    log = turn(Log(author.root), author, "Digits 0123456789")
    author.sh("git push -q; git dsh save; git dsh push")
    ref = f"refs/dsh/sessions/{log.id}"
    name = author.git("ls-tree", "--name-only", ref)
    weaker = json.loads(author.git("show", f"{ref}:{name}"))
    turn(turn(log, author, "Ask Zorblax"), author, "739184")
    author.dsh("save", "--hide", "Zorblax", "--hide-turn", "3")
    teammate = author.clone_as("teammate")
    if teammate_does == "retract":
        teammate.dsh("retract", log.id, "--keep", "--yes")
    else:
        author.dsh("push")
        if teammate_does == "forge places":
            weaker = json.loads(author.git("show", f"{ref}:{name}"))
            weaker["dshGit"]["record"]["removals"] = [[log.id, 4, len(log.events) - 3, 0, 0, 0, 5]]
        teammate.write({"weaker": json.dumps(weaker)})
        tree = f"printf '100644 blob %s\\t{name}\\n' $(git hash-object -w weaker) | git mktree"
        teammate.git("fetch", "-q", "origin", ref)
        commit = teammate.sh(f"git commit-tree -m X -p FETCH_HEAD $({tree})").out.strip()
        teammate.git("push", "-q", "origin", f"{commit}:{ref}")

    author.sh("git dsh fetch; git dsh save; git dsh push")

    assert "Zorblax" not in remote_text(author) and "739184" not in remote_text(author)
    assert "Digits 0123456789" in author.dsh("show", log.id, "--transcript").out
    assert "[REDACTED:hidden:2]" not in author.git("show", f"{ref}:{name}")


def test_keeping_a_retracted_session_sends_no_turn_that_was_never_saved(author):
    log = turn(Log(author.root), author, "First")
    author.sh(f"git dsh save; git dsh push; git dsh retract {log.id} --yes; rm -r .dsh-sessions")
    turn(log, author, "Never saved")

    author.dsh("retract", log.id, "--keep", "--yes")

    assert "First" in author.dsh("show", log.id, "--transcript").out and "Never" not in remote_text(author)


def test_a_removal_that_can_be_read_from_nowhere_stops_the_next_save(repo):
    log = repo.session()
    child = log.child().user("Find Zorblax").store(repo.home)
    repo.dsh("save", "--hide", "Zorblax")
    child.unlink()
    turn(log, repo, "Zorblax again")

    assert "--hide" in repo.dsh("save", status=1).err
    repo.dsh("save", "--hide", "Zorblax", "--yes")
    repo.dsh("save")

    assert "Zorblax" not in all_text(repo.export()) and len(repo.export()["children"]) == 1


def test_a_copy_stops_while_its_originals_edited_file_cannot_be_read(repo):
    log = turn(turn(Log(repo.root), repo, "Ask Zorblax"), repo, "More")
    repo.sh("git dsh save; sed -i 's/Zorblax/\"/' .dsh-sessions/*")
    copy = repo.dsh("rewind", log.id, "--to-turn", "1", "--keep-changes", "--yes", "--json").json["id"]

    repo.dsh("save", copy, status=1)


@pytest.mark.parametrize(
    ("first", "second"),
    [("Marla", "Marla Quenby"), ("Quenby", "Marla Quenby"), ("Ask Marla", "Marla Quenby")],
)
def test_a_text_goes_whole_though_a_part_of_it_is_hidden_already(repo, first, second):
    repo.session("Ask Marla Quenby today")
    repo.dsh("save", "--hide", first)

    repo.dsh("save", "--hide", second)

    assert "Marla" not in all_text(repo.export()) and "Quenby" not in all_text(repo.export())


def test_a_secret_goes_whole_though_a_part_of_it_is_hidden_already(repo):
    repo.session("Ask Vexmoor about VexmoorQ657136")
    repo.dsh("save", "--hide", "Vexmoor")
    repo.write({".git/info/exclude": ".env\n", ".env": "DB_PASSWORD=VexmoorQ657136\n"})

    repo.dsh("save")

    assert "Q657136" not in all_text(repo.export())


def test_a_text_goes_in_the_spellings_that_programs_give_it(repo):
    spellings = [
        *(
            f"José{space}Quenby"
            for space in (" ", "\u00a0", "\u3000", "&nbsp;", "\\ ", "\n> ", "\n# ", "** **")
        ),
        *(
            f"Jos{letter} Quenby"
            for letter in ("\\303\\251", "\\xc3\\xa9", "&eacute;", "&#233;", "e\u0301", "\\u00c9")
        ),
    ]
    repo.session(" and ".join(spellings))

    repo.dsh("save", "--hide", "José Quenby")

    assert "Quenby" not in all_text(repo.export())


def test_two_small_edits_of_a_long_output_take_out_just_those_lines(repo):
    lines = [f"row number {number} of the table" for number in range(2500)]
    repo.session().tool("bash", {"command": "report"}, "\n".join(lines)).store(repo.home)
    repo.sh(r"git dsh save; sed -i 's/row number \(5\|2490\) of the table\\n//g' .dsh-sessions/*")

    repo.dsh("save")

    assert len(repo.export()["dshGit"]["record"]["removals"]) == 2


def test_a_goal_that_a_hidden_turn_set_goes_from_later_turns(repo):
    log = Log(repo.root)
    for number in (1, 2):
        log.user(f"Turn {number}").add("goal/change", {"goal": {"id": "g", "objective": "Buy Zorblax"}})
        log.add("turn/end", {"turn": number}).store(repo.home)

    repo.dsh("save", "--hide-turn", "1")

    assert "Zorblax" not in all_text(repo.export()) and "Turn 2" in all_text(repo.export())


def test_a_save_asks_before_it_drops_turns_that_only_the_last_one_has(repo):
    log = turn(Log(repo.root), repo, "First")
    backup = list(log.events)
    turn(log, repo, "Second")
    repo.dsh("save")
    log.events = backup
    log.store(repo.home)

    assert "--yes" in repo.dsh("save", "--attachments", status=3).err
    assert "Second" in all_text(repo.export())


def replace_in_ref(clone, log, name, text):
    """Add a save in which one file has this text, as another release might have written it."""
    ref = f"refs/dsh/sessions/{log.id}"
    clone.write({".git/replacement": text})
    blob = clone.git("hash-object", "-w", ".git/replacement")
    others = [row for row in clone.git("ls-tree", ref).splitlines() if not row.endswith(f"\t{name}")]
    clone.write({".git/listing": "\n".join([*others, f"100644 blob {blob}\t{name}\n"])})
    clone.sh(f"git update-ref {ref} $(git commit-tree -m Save -p {ref} $(git mktree < .git/listing))")


def test_an_outgoing_commit_is_stopped_while_the_last_save_cannot_be_read(author):
    author.dsh("install", "--no-host")
    log = author.session("Ask Zorblax")
    author.dsh("save")
    author.commit()
    author.dsh("save", "--hide", "Zorblax")
    replace_in_ref(author, log, author.exports()[0].name, '{"format": "dsh-session-git/v2"}')

    assert "what that hid is not known" in author.run("git", "push", status=1).err
    assert "Zorblax" not in remote_text(author)


def test_an_outgoing_file_is_compared_though_its_record_is_malformed(author):
    author.dsh("install", "--no-host")
    author.session("Ask Zorblax")
    author.dsh("save")
    export = author.export()
    export["dshGit"]["record"] = {"removals": 1}
    author.exports()[0].write_text(json.dumps(export), encoding="utf-8")
    author.commit()
    author.sh("git rm -qr .dsh-sessions; git commit -qm Remove")
    author.dsh("save", "--hide", "Zorblax")

    assert "hid" in author.run("git", "push", status=1).err
    assert "Zorblax" not in remote_text(author)


def test_a_waiting_prompt_stays_out_though_its_queue_cannot_be_replayed(repo):
    content = [{"type": "text", "text": "Then ask Zorblax"}]
    queued = {"id": "waiting", "role": "user", "source": {"kind": "user"}, "content": content}
    log = turn(Log(repo.root), repo, "First")
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 3, "inserted": [queued]}).store(repo.home)

    repo.dsh("save")

    assert "First" in all_text(repo.export()) and "Zorblax" not in all_text(repo.export())


def test_a_save_says_that_it_could_not_read_the_secrets_of_a_copy(repo):
    log = turn(turn(Log(repo.root), repo, f"Try {VALUE}"), repo, "More")
    copy = repo.dsh("rewind", log.id, "--to-turn", "1", "--keep-changes", "--yes", "--json").json["id"]
    with stored_logs(repo.home)[copy].open("ab") as file:
        file.write(zstd.compress(b"not an event\n" * 2))

    assert "may name a secret" in repo.dsh("save", log.id).text


def test_a_save_says_that_it_drops_a_journal_which_it_cannot_read(repo):
    log = turn(Log(repo.root), repo, "First")
    repo.dsh("save")
    replace_in_ref(repo, log, refs.JOURNAL, '{"version": 99}')
    turn(log, repo, "Second")

    assert "last save's journal" in repo.dsh("save").text


@pytest.mark.parametrize("is_edited_too", [False, True])
def test_a_hidden_text_that_stood_only_in_a_lost_journal_stops_the_next_save(author, is_edited_too):
    words = "Project Falcon merger"
    author.commit({"notes.md": "notes\n"})
    log = author.session("Please fix it for Globex Corporation")
    author.agent(log.id, writes={"notes.md": f"{words}\n"})
    author.dsh("save", log.id, "--hide", words)
    if is_edited_too:
        (file,) = author.exports()
        file.write_bytes(file.read_bytes().replace(b"Globex Corporation", b"them"))
    author.sh("rm -r .git/dsh/journals")
    log.user("Show it").tool("bash", {"command": "cat notes.md"}, words).store(author.home)

    assert "--hide" in author.dsh("save", log.id, status=1).err

    author.dsh("save", log.id, "--hide", words, "--yes")
    assert words not in str(author.export())


def test_an_allowed_value_does_not_bring_back_a_patch_with_a_private_line(repo):
    line = "The acquisition price agreed with Initech is 41 million"
    repo.commit({".gitignore": "private.txt\n", "notes.md": "", ".dsh-git.yaml": "allow: [only-for-tests]\n"})
    repo.write({"private.txt": f"{line}\n"})
    script = "cat private.txt >> notes.md; echo only-for-tests >> notes.md"
    log = Log(repo.root).user("One").tool("bash", {"command": script}, "")
    log.store(repo.home)
    repo.agent(log.id, script)
    repo.dsh("save", log.id)
    repo.sh("rm private.txt")

    repo.dsh("save", log.id)

    assert "Initech" not in repo.objects()
