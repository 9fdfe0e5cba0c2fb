"""Seeded stories of sharing: two people, three clones, a remote and a backup of it.

The story keeps its own account of what each save hid, and who can know that. After every push it reads
the objects that have arrived, and finds none of it in them.
"""

import base64
import json
import random
import time
from dataclasses import dataclass, field

from dsh_git.exports import Envelope, sealing
from dsh_git.platforms import remove_tree
from tests.support.clones import Clone
from tests.support.logs import Log, all_text, pieces, read_log, stored_logs
from tests.support.secrets import characters

REMOTES = ("../origin.git", "../backup.git")
CODE_FILES = 3


@dataclass(eq=False)
class Turn:
    """`mark` stands in its prompt, reply and patch. `kind` says what sort of text the `payload` is."""

    mark: str
    kind: str
    payload: str


@dataclass(eq=False)
class Session:
    """`clone` is where it is saved for now. `saved_turns` counts those in its last save."""

    id: str
    home: Clone
    clone: Clone
    turns: list[Turn] = field(default_factory=list)
    original: "Session | None" = None
    is_loaded: bool = False
    inherited: int = 0
    code_file: str = ""
    saved_turns: int = 0
    pushed_turns: int = 0
    is_retracted: bool = False
    named_secrets: set = field(default_factory=set)

    def line(self):
        return [self, *(self.original.line() if self.original else [])]

    def payloads(self, kind, count=None):
        return [turn.payload for turn in self.turns[:count] if turn.kind == kind]


@dataclass(eq=False)
class Hiding:
    """Text that a save has hidden, or with no `text` its seal. `clone` knows of it before it is pushed."""

    text: str | None
    session: Session
    clone: Clone
    is_removal: bool = False
    is_pushed: bool = False


class DoesNotFitError(Exception):
    """The story has not come far enough for this step, which has changed nothing."""


def spellings(text):
    escaped = json.dumps(text)[1:-1]
    return {text.lower(), escaped.lower(), base64.b64encode(text.encode()).decode().lower()}


class Story:
    def __init__(self, folder, seed):
        self.random, self.seed, self.told = random.Random(seed), seed, []
        self.sessions, self.hidings, self.seen_objects = [], [], set()
        self.unknowable = set()  # What a loaded copy quoted, and its original no longer marks.
        self.serial = self.time = 0
        self.ann = Clone(folder / "app", "ann")
        self.ann.sh(
            "git init -q --template=; git init -q --bare --template= ../origin.git; "
            "git init -q --bare --template= ../backup.git; git remote add origin $PWD/../origin.git"
        )
        code = {f"code{number}.txt": "start\n" for number in range(CODE_FILES)}
        self.ann.commit({".gitignore": ".env\n.dsh-git.yaml\n", **code})
        self.ann.git("push", "-qu", "origin", "main")
        self.set_up(self.ann)
        self.bob = self.laptop = self.sealing_policy = None

    def set_up(self, clone):
        clone.dsh("install", "--no-host")
        return clone

    def tell(self, length=12):
        steps = {
            self.take_a_turn: 7,
            self.save: 4,
            self.edit_by_hand: 3,
            self.hide_a_name: 2,
            self.hide_a_turn: 1,
            self.cut_by_hand: 1,
            self.reveal: 0.5,
            self.name_a_secret_late: 2,
            self.keep_a_secret_in_env: 2,
            self.ignore_a_file: 2,
            self.change_branch: 2,
            self.move_to_another_clone: 1.5,
            self.rewind: 1.5,
            self.load: 2,
            self.migrate: 1,
            self.seal: 0.5,
            self.retract: 0.7,
            self.push: 3,
            self.push_with_git: 2,
        }
        try:
            self.start_session()
            self.save(self.sessions[0])
            while len(self.told) < length:
                (step,) = self.random.choices(list(steps), list(steps.values()))
                session = self.random.choice([one for one in self.sessions if not one.is_retracted])
                self.told.append(f"{step.__name__} {self.sessions.index(session)}")
                try:
                    step(session)
                except DoesNotFitError:
                    self.told.pop()
            self.finish()
        except AssertionError as error:
            error.add_note(f"story {self.seed}: {', '.join(self.told)}")
            raise

    # Conversations

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{characters(6, 'bcdfghjklmnpqrstvwxz', seed=f'{self.seed} {self.serial}')}"

    def start_session(self):
        log = Log(self.ann.root, "A story", self.random.choice([0, 3, 4]))
        log.store(self.ann.home)
        session = Session(log.id, self.ann, self.ann)
        number = len(self.sessions)
        if number < CODE_FILES and self.random.random() < 0.4:
            session.code_file = f"code{number}.txt"
        self.sessions.append(session)
        for kind in self.random.sample(["name", "secret", "file"], 3):
            self.take_a_turn(session, kind)

    def log_of(self, session):
        folder = stored_logs(session.home.home)[session.id].parent
        paths = sorted(folder.glob("session*.zstd"), key=lambda path: (len(path.name), path.name))
        log = Log(title=None)
        header, log.events = read_log(paths[-1])
        log.header = {key: value for key, value in header.items() if key != "type"}
        log.turn = sum(event["type"] == "turn/start" for event in log.events)
        return log

    def take_a_turn(self, session, kind=None):
        kind = kind or self.random.choice(["name", "secret", "file", "quotation", "quotation"])
        payload = self.payload(session, kind)
        self.add_turn(session, Turn(self.fresh("mark"), kind, payload))

    def payload(self, session, kind):
        if kind == "name":
            return self.fresh(self.random.choice(["Zor", "Müll", "张"]))
        if kind == "secret":
            return characters(20, seed=self.fresh("")) + "7Q"
        if kind == "file":
            return self.fresh("draft")
        earlier = self.random.choice(
            [turn for turn in session.turns if turn.kind in ("name", "secret")] or [None]
        )
        is_in_log = earlier and earlier.payload in all_text(self.log_of(session).events)
        return earlier.payload if is_in_log else "nothing"

    def add_turn(self, session, turn):
        log = self.log_of(session)
        count, said = len(log.events), f"{turn.mark} about {turn.payload} today"
        if turn.kind == "file":
            name, said = f"{turn.mark[4:]}.txt", f"{turn.mark} about a draft"
            session.home.write({name: f"Dear {turn.payload}, hello\n"})
            log.user(said).tool("read", {"file_path": name}, f"1: Dear {turn.payload}, hello")
        elif turn.kind == "naming":
            said = f"{turn.mark} with DB_PASSWORD={turn.payload}"
            log.user(said)
        else:
            log.user(said).tool("bash", {"command": f"look {turn.mark} {turn.payload}"}, f"found {said}")
        log.assistant(pieces(f"Done: {said}", 4)).add("turn/end", {"turn": log.turn})
        for event in log.events[count:]:
            event["time"] = self.now()
        log.store(session.home.home)
        session.turns.append(turn)
        if session.code_file:
            session.home.agent(session.id, f"echo '{said}' >> {session.code_file}")

    def now(self):
        time.sleep(0.001)
        self.time = max(self.time + 1, int(time.time() * 1000))
        return self.time

    def migrate(self, session):
        """As the host does it: a newer log beside the old one, with other numbers for its events."""
        old = self.log_of(session)
        if old.header["version"] == 4:
            raise DoesNotFitError
        new = Log(title=None)
        new.header = old.header | {"version": 4, "isSeeded": False}
        for event in old.events:
            if event["type"] == "assistant/message":
                text = "".join(block.get("text", "") for block in event["data"]["message"]["content"])
                event["data"]["stream"] = [{"type": "text-chunks", "index": 0, "texts": pieces(text)}]
            if event["type"] != "assistant/chunk":
                new.events.append(event | {"seq": len(new.events)})
            if event["type"] == "turn/start":
                new.events.append(
                    {"type": "step/start", "seq": len(new.events), "time": event["time"], "data": {}}
                )
        new.store(session.home.home)

    # Saving and hiding

    def save(self, session, *options):
        done = session.clone.dsh("save", session.id, "--yes", "--json", *options)
        session.saved_turns = len(session.turns)
        for secret in session.named_secrets:
            self.hidden(secret, session)
        return done.json["results"][0]

    def hidden(self, text, session, *, is_removal=False):
        self.hidings.append(Hiding(text, session, session.clone, is_removal))

    def export_file(self, session):
        """If it is in this branch and can be edited."""
        for path in session.clone.exports():
            if json.loads(path.read_bytes()).get("session", {}).get("id") == session.id:
                return path
        return None

    def edit_by_hand(self, session):
        path = self.export_file(session)
        names = [
            name
            for name in session.payloads("name")
            if path and f"about {name} " in path.read_text(encoding="utf-8")
        ]
        if not names:
            raise DoesNotFitError
        name, stand_in = self.random.choice(names), self.random.choice(["Somebody", "X", ""])
        path.write_text(
            path.read_text(encoding="utf-8").replace(name, stand_in, self.random.choice([1, -1])),
            encoding="utf-8",
        )
        self.hidden(name, session, is_removal=True)
        self.random.choice([self.stay, self.stay, self.stash, self.leave_on_a_branch])(session.clone)
        self.random.choice([self.save, self.push])(session)

    def stay(self, clone):
        pass

    def stash(self, clone):
        clone.git("stash", "push", "-qu", "--", ".dsh-sessions")

    def leave_on_a_branch(self, clone):
        back = clone.git("branch", "--show-current")
        clone.git("switch", "-qc", self.fresh("branch"))
        self.commit_exports(clone)
        clone.git("switch", "-q", back)

    def commit_exports(self, clone):
        clone.sh("git add -A .dsh-sessions 2> /dev/null || true; git commit -qn --allow-empty -m Exports")

    def hide_a_name(self, session):
        text = all_text(self.log_of(session).events)
        names = [name for name in session.payloads("name") if name in text]
        if not names:
            raise DoesNotFitError
        self.save(session, "--hide", name := self.random.choice(names))
        self.hidden(name, session, is_removal=True)

    def hide_a_turn(self, session):
        number = self.random.randrange(len(session.turns))
        self.save(session, "--hide-turn", number + 1)
        self.turn_hidden(session, session.turns[number])

    def turn_hidden(self, session, turn):
        self.hidden(turn.mark, session, is_removal=True)
        self.unknowable.add(turn.payload)

    def cut_by_hand(self, session):
        if not (path := self.export_file(session)):
            raise DoesNotFitError
        export = json.loads(path.read_bytes())
        starts = [event["seq"] for event in export["events"] if event["type"] == "turn/start"]
        if len(starts) < 2:
            raise DoesNotFitError
        path.write_text(
            json.dumps(export | {"events": export["events"][: starts[-1]], "eventCount": starts[-1]}),
            encoding="utf-8",
        )
        self.turn_hidden(session, session.turns[len(starts) - 1])
        self.save(session)

    def reveal(self, session):
        """It brings back removals, and never a secret. Copies and other clones may go on hiding them."""
        self.save(session, "--afresh")
        for hiding in self.hidings:
            if hiding.session is session and hiding.is_removal:
                hiding.session = None

    def name_a_secret_late(self, session):
        text = all_text(self.log_of(session).events)
        secrets = [secret for secret in session.payloads("secret") if secret in text]
        if not secrets:
            raise DoesNotFitError
        secret = self.random.choice(secrets)
        self.add_turn(session, Turn(self.fresh("mark"), "naming", secret))
        session.named_secrets.add(secret)
        self.save(session)

    def keep_a_secret_in_env(self, session):
        text = all_text(self.log_of(session).events)
        secrets = [secret for secret in session.payloads("secret") if secret in text]
        if not secrets:
            raise DoesNotFitError
        session.clone.write({".env": f"API_SECRET={(secret := self.random.choice(secrets))}\n"})
        self.save(session)
        self.hidden(secret, session)
        session.clone.sh("rm .env")

    def ignore_a_file(self, session):
        drafts = [turn for turn in session.turns[session.inherited :] if turn.kind == "file"]
        if not drafts:
            raise DoesNotFitError
        draft = self.random.choice(drafts)
        session.home.write({".git/info/exclude": f"{draft.mark[4:]}.txt\n"})
        is_saved = draft in session.turns[: session.saved_turns]
        if is_saved and self.random.random() < 0.5:
            self.hidden(draft.payload, session)
            self.push(session)
        else:
            self.save(session)
            self.hidden(draft.payload, session)
        session.home.sh(f"rm .git/info/exclude; rm -f {draft.mark[4:]}.txt")

    def seal(self, session):
        if not self.sealing_policy:
            self.teammate().dsh("key")
            self.ann.write({".dsh-git.yaml": self.bob.read(".dsh-git.yaml")})
            self.ann.dsh("key")
            self.sealing_policy = self.ann.read(".dsh-git.yaml") + "seal: true\n"
            self.ann.sh(f"rm .dsh-git.yaml {self.bob.root.as_posix()}/.dsh-git.yaml")
        session.clone.write({".dsh-git.yaml": self.sealing_policy})
        self.save(session)
        self.hidden(None, session)
        session.clone.sh("rm .dsh-git.yaml")
        for clone in filter(None, (self.ann, self.bob, self.laptop)):
            self.confirm_recipients(clone)

    def confirm_recipients(self, clone):
        if self.sealing_policy:
            clone.write({".dsh-git.yaml": self.sealing_policy})
            clone.dsh("save", "no-such-session", "--yes", status=None)
            clone.sh("rm .dsh-git.yaml")

    # Branches, clones and copies

    def change_branch(self, session):
        clone = session.clone
        self.commit_exports(clone)
        branches = clone.git("branch", "--format=%(refname:short)").split()
        clone.git("branch", self.fresh("branch"))
        clone.git("switch", "-q", self.random.choice(branches))

    def move_to_another_clone(self, session):
        """The clone that is left behind keeps its older file, its branches and its ref."""
        if session.home is not self.ann:
            raise DoesNotFitError
        family = [
            one for one in self.sessions if one.line()[-1] is session.line()[-1] and one.home is self.ann
        ]
        for member in family:
            if member.saved_turns and not member.is_retracted:
                self.push(member)
        if not self.laptop:
            self.laptop = self.set_up(self.ann.clone_as("ann", "--template=", folder="laptop"))
            self.confirm_recipients(self.laptop)
        destination = self.ann if session.clone is self.laptop else self.laptop
        destination.dsh("fetch")
        for member in family:
            member.clone = destination

    def teammate(self):
        self.bob = self.bob or self.set_up(self.ann.clone_as("bob", "--template="))
        return self.bob

    def rewind(self, session):
        if len(session.turns) < 2 or session.clone is not session.home:
            raise DoesNotFitError
        count = self.random.randrange(1, len(session.turns))
        options = ("--to-turn", count, "--keep-changes", "--yes", "--json")
        made = session.home.dsh("rewind", session.id, *options).json["id"]
        copy = Session(made, session.home, session.clone, session.turns[:count], session)
        copy.inherited = count
        self.go_on_with(copy)

    def load(self, session):
        if session.home is not self.ann or not session.pushed_turns:
            raise DoesNotFitError
        self.teammate().dsh("fetch")
        log_format = self.random.choice([0, 3, 4])
        (loaded,) = self.bob.dsh("load", session.id, "--format", log_format, "--json").json["results"]
        copy = Session(loaded["id"], self.bob, self.bob, session.turns[: session.pushed_turns], session, True)
        copy.inherited = session.pushed_turns
        self.go_on_with(copy)

    def go_on_with(self, copy):
        self.sessions.append(copy)
        self.take_a_turn(copy, "quotation")
        if self.random.random() < 0.6:
            self.save(copy)

    # Sending

    def retract(self, session):
        if not session.pushed_turns:
            raise DoesNotFitError
        keeps = self.random.random() < 0.6
        session.clone.dsh("retract", session.id, "--yes", *["--keep"] * keeps)
        if not keeps:
            session.is_retracted = True
            for turn in session.turns:
                self.turn_hidden(session, turn)
        self.check_arrivals(session.clone)
        self.arrived(session)
        if all(one.is_retracted for one in self.sessions):
            self.start_session()

    def push(self, session):
        if not session.saved_turns:
            raise DoesNotFitError
        session.clone.dsh("push", session.id, "--yes")
        self.check_arrivals(session.clone)
        self.arrived(session)

    def arrived(self, session):
        session.pushed_turns = session.saved_turns
        for hiding in self.hidings:
            hiding.is_pushed |= hiding.session is session and hiding.clone is session.clone

    def push_with_git(self, session):
        """The hook may stop it. It may come from a clone that the session has left."""
        clone = self.random.choice([session.clone, session.clone, session.home])
        ref = f"refs/dsh/sessions/{session.id}"
        ways = [
            "origin HEAD",
            "origin --all",
            f"origin {ref}",
            f"origin {ref}:refs/heads/{self.fresh('copy')}",
            "origin refs/dsh/sessions/*:refs/dsh/sessions/*",
            "--mirror ../backup.git",
        ]
        self.commit_exports(clone)
        self.told[-1] += " " + (way := self.random.choice(ways))
        result = clone.run("git", "push", *way.split(), status=None)
        assert "internal error" not in result.err and "Traceback" not in result.err, result.err
        self.check_arrivals(clone)
        remote_tip = clone.run("git", "rev-parse", "--verify", "-q", ref, cwd=REMOTES[0], status=None).out
        for other in self.sessions:
            name = f"refs/dsh/sessions/{other.id}"
            tips = {
                place.run("git", "rev-parse", "--verify", "-q", name, cwd=folder, status=None).out
                for place, folder in ((other.clone, ""), (clone, REMOTES[0]))
            }
            if remote_tip and len(tips) == 1 and other.saved_turns:
                self.arrived(other)

    # The two promises

    def check_arrivals(self, pusher):
        for remote in REMOTES:
            for document in self.new_documents(remote):
                self.check_document(document, pusher)

    def new_documents(self, remote):
        rows = self.ann.git("cat-file", "--batch-all-objects", "--batch-check", cwd=remote).splitlines()
        for name, kind, _ in map(str.split, rows):
            if kind == "blob" and (remote, name) not in self.seen_objects:
                self.seen_objects.add((remote, name))
                text = self.ann.git("cat-file", "blob", name, cwd=remote)
                if text.startswith("{"):
                    yield json.loads(text)

    def opened(self, document):
        if "ciphertext" not in document:
            return document
        key = json.loads((self.ann.user_home / ".config/dsh-git/key.json").read_text(encoding="utf-8"))[
            "private"
        ]
        return json.load(sealing.unseal(Envelope.of(dict(document)), base64.b64decode(key)))

    def check_document(self, stored, pusher):
        document = self.opened(stored)
        about = document["session"]
        (session,) = [
            one for one in self.sessions if one.id in (about, isinstance(about, dict) and about["id"])
        ]
        text = (all_text(document) + json.dumps(document)).lower()
        for hiding in self.hidings:
            if not self.binds(hiding, session, pusher):
                continue
            if hiding.text is None:
                assert "ciphertext" in stored, f"session {self.sessions.index(session)} arrived unsealed"
            else:
                leaked = [spelling for spelling in spellings(hiding.text) if spelling in text]
                assert not leaked, f"{leaked} arrived in session {self.sessions.index(session)}"

    def binds(self, hiding, session, pusher):
        line = session.line()
        if hiding.session not in line or not (hiding.is_pushed or hiding.clone is pusher):
            return False
        is_loaded_from_it = any(copy.is_loaded for copy in line[: line.index(hiding.session)])
        return not (is_loaded_from_it and hiding.text in self.unknowable)

    def finish(self):
        """Every turn that nobody hid arrives."""
        self.told.append("finish")
        hidden = {hiding.text for hiding in self.hidings if hiding.session is None}
        for session in self.sessions:
            if session.is_retracted:
                continue
            self.save(session)
            self.push(session)
            ref = f"refs/dsh/sessions/{session.id}"
            (name,) = [
                name
                for name in self.ann.git("ls-tree", "--name-only", ref, cwd=REMOTES[0]).split()
                if name.startswith("session")
            ]
            export = self.opened(json.loads(self.ann.git("show", f"{ref}:{name}", cwd=REMOTES[0])))
            own = {hiding.text for hiding in self.hidings if hiding.session in session.line()}
            for turn in session.turns:
                is_there = f"Done: {turn.mark}" in all_text(export)
                assert is_there or turn.mark in hidden | own, f"{turn.mark} never arrived"


def tell(folder, seed):
    Story(folder, seed).tell()
    remove_tree(folder)
