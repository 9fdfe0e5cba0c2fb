"""Random stories of a person and two sessions, with a model of who wrote what.

Every line that anyone writes is unique, and goes into a slot of its own, between lines that never change. So
the twin in which a session never ran is simply the same files without that session's deeds.
"""

import random
from dataclasses import dataclass
from itertools import count

from dsh_git import journal, rollback, track, trash
from dsh_git.journal import Selection
from dsh_git.platforms import remove_tree
from dsh_git.project import Project
from dsh_git.rollback import Request
from dsh_git.sessions import Catalog
from dsh_git.shell import Script
from dsh_git.track import Call
from dsh_git.trash import RemovalOptions
from tests.support.clones import Clone

SLOTS = 14
COMMITTED = ("a", "src/b")
NEW = ("notes", "new/c", "new/deep/d")
PERSON = "person"
# What follows a call's own work. Each could write more, and none leaves room for a guess.
TAILS = (
    "",
    "",
    "; pytest",
    " && git merge -q HEAD && pytest",
    "; pre-commit run; pytest",
    "; python gen.py && pytest",
)


def text_of(slots):
    return "".join(f"{slots.get(slot, '-')}\nfixed {slot}.1\nfixed {slot}.2\n" for slot in range(SLOTS))


@dataclass(eq=False)
class Deed:
    """A line that was written, or with no slot a file that was removed, and what that held."""

    who: str
    turn: int
    path: str
    slot: int | None
    line: str
    made_file: bool = False
    removed: str = ""


class Story:
    def __init__(self, folder, seed, monkeypatch):
        self.folder, self.seed, self.random = folder, seed, random.Random(seed)
        self.clone, self.log, self.serial = Clone(folder / "app"), [], count(1)
        for name in ("HOME", "DSH_HOME"):
            monkeypatch.setenv(name, self.clone.env[name])
        self.clone.write(dict.fromkeys(COMMITTED, text_of({})))
        self.clone.sh("git init -q --template=; git add -A; git commit -qm Start")
        self.clone.write({".git/dsh/install.json": '{"version": 1}'})
        self.project = Project.at(self.clone.root)
        self.sessions, self.turns = ["one", "two"], {}
        self.deeds, self.running = [], {}
        self.free = {path: self.random.sample(range(SLOTS), SLOTS) for path in (*COMMITTED, *NEW)}
        self.doubtful = set()  # Paths that the person wrote while a call that names them was running.
        self.rollbacks, self.reachable = [], [*self.free]

    def __enter__(self):
        return self

    def __exit__(self, kind, error, _):
        if error:
            error.add_note(f"Story {self.seed}:\n" + "\n".join(self.log))
        else:
            remove_tree(self.folder)

    def tell(self):
        steps = {self.person_writes: 5, self.call: 7, self.begin_call: 2, self.end_calls: 2, self.commit: 1.5}
        steps |= {self.there_and_back: 2, self.roll_back: 4, self.undo: 1, self.remove: 1, self.collect: 0.5}
        steps |= {
            self.person_removes: 1,
            self.person_moves: 1,
            self.person_retypes: 1.5,
            self.refused_call: 1,
        }
        for step in self.random.choices([*steps], [*steps.values()], k=14):
            step()
        self.end_calls()
        for session in self.random.sample(self.sessions, 2):
            self.roll_back(session, Selection())
        self.check_recoverable()

    # Writing

    def files(self):
        return {path: self.clone.read(path) for path in self.free if self.clone.exists(path)}

    def write(self, who, path):
        if not self.free[path]:
            return
        turn, slot, line = self.turns.get(who, 0), self.free[path].pop(), f"<{who} {next(self.serial)}>"
        lines = self.files().get(path, text_of({})).split("\n")
        self.deeds.append(Deed(who, turn, path, slot, line, made_file=not self.clone.exists(path)))
        lines[3 * slot] = line
        self.clone.write({path: "\n".join(lines)})
        self.log.append(f"  {who} writes {line} in {path}")

    def person_writes(self, path=None):
        self.write(PERSON, path := path or self.random.choice(self.reachable))
        self.touched_by_person(path)

    def touched_by_person(self, path):
        if any(path in paths for _, _, paths in self.running.values()):
            self.doubtful.add(path)

    def person_removes(self):
        if self.clone.exists(path := self.random.choice(self.reachable)):
            self.note_removal(path)
            (self.clone.root / path).unlink()

    def note_removal(self, path):
        self.log.append(f"  person removes {path}")
        self.deeds.append(Deed(PERSON, 0, path, None, "", removed=self.files().get(path, "")))
        self.touched_by_person(path)

    def person_moves(self):
        """The lines go with the file, so from then on neither path has a twin."""
        source, target = self.random.sample(self.reachable, 2)
        if self.clone.exists(source) and not self.clone.exists(target):
            self.note_removal(source)
            self.note_removal(target)
            self.free[target] = [slot for slot in self.free[target] if slot in self.free[source]]
            self.log.append(f"  person moves {source} to {target}")
            self.clone.sh(f"mkdir -p ./{target.rpartition('/')[0]}; mv {source} {target}")

    def person_retypes(self):
        """One character of their own line."""
        path = self.random.choice(self.reachable)
        text = self.files().get(path, "")
        own = [deed for deed in self.deeds if (deed.who, deed.path) == (PERSON, path) and deed.line]
        for deed in [deed for deed in own if deed.line in text and " " in deed.line][:1]:
            self.log.append(f"  person retypes {deed.line} in {path}")
            self.deeds.append(Deed(PERSON, 0, path, None, "", removed=deed.line))
            self.deeds.append(Deed(PERSON, 0, path, deed.slot, deed.line.replace(" ", "-")))
            self.clone.write({path: text.replace(deed.line, self.deeds[-1].line)})
            self.touched_by_person(path)

    def refused_call(self):
        """The plugin ends tracking while approval is asked. The person then does the thing by hand."""
        session, path = self.random.choice(self.sessions), self.random.choice(self.reachable)
        self.start(session, f"echo > {path}")
        self.end_calls(session)
        self.person_writes(path)
        self.start(session, f"echo > {path}")
        self.end_calls(session)

    def start(self, session, command, paths=()):
        self.end_calls(session)
        self.turns[session] = turn = self.turns.get(session, 0) + 1
        call = Call(
            session, session, str(next(self.serial)), turn, "track", self.clone.root, script=Script(command)
        )
        self.log.append(f"{session} begins turn {turn}: {command}")
        self.running[session] = call, track.begin(self.project, call), paths

    def begin_call(self):
        """It goes on while others act, and may run tests, which could write anything."""
        session, path = self.random.choice(self.sessions), self.random.choice(self.reachable)
        self.end_calls(session)
        if any(path in paths for _, _, paths in self.running.values()):
            self.doubtful.add(path)
        is_removal = self.clone.exists(path) and self.random.random() < 0.25
        command = f"rm {path}" if is_removal else f"mkdir -p ./{path.rpartition('/')[0]}; echo > {path}"
        self.start(session, command + self.random.choice(TAILS), [path])
        if is_removal:
            self.deeds.append(
                Deed(session, self.turns[session], path, None, "", removed=self.clone.read(path))
            )
            (self.clone.root / path).unlink()
        else:
            self.write(session, path)
        return session

    def call(self):
        self.end_calls(self.begin_call())

    def end_calls(self, only=None):
        for session in [name for name in self.running if only in (None, name)]:
            call, monitor, _ = self.running.pop(session)
            self.log.append(f"{session} ends")
            track.finish(self.project, call, monitor)

    # Git

    def git(self, script):
        """By the person or in a session's call."""
        if (who := self.random.choice([PERSON, *self.sessions])) == PERSON:
            self.log.append(f"person: {script}")
            self.clone.sh(script)
        else:
            self.start(who, script)
            self.clone.sh(script)
            self.end_calls(who)

    def commit(self):
        self.end_calls()
        self.git(f"git add -A; git commit -qm {next(self.serial)} --allow-empty")

    def there_and_back(self):
        self.end_calls()
        before, branch = self.files(), f"b{next(self.serial)}"
        if self.random.random() < 0.5 and self.clone.git("status", "--porcelain"):
            return self.stash_and_pop()
        self.git(f"git switch -qc {branch}; git add -A; git commit -qm x --allow-empty")
        self.git("git switch -q -")
        self.git(f"git switch -q {branch}")
        assert self.files() == before
        return None

    def stash_and_pop(self):
        """Meanwhile work goes on in the files that the stash does not hold."""
        status = self.clone.git("status", "--porcelain", "-uall", "--no-renames")
        stashed = {line.split()[-1] for line in status.splitlines()}
        self.git("git stash -qu")
        self.reachable = [path for path in self.free if path not in stashed]
        for step in self.random.choices([self.call, self.person_writes], k=self.random.randrange(3)):
            if self.reachable:
                step()
        self.reachable = [*self.free]
        self.git("git stash pop -q")

    # Undoing

    def session(self, name):
        return Catalog(self.project).session(name)

    def roll_back(self, name=None, selection=None):
        name = name or self.random.choice(self.sessions)
        self.end_calls()
        if not self.session(name).is_tracked:
            return
        turn = self.random.randint(1, self.turns[name])
        selection = selection or self.random.choice(
            [Selection(), Selection((turn,)), Selection(since_turn=turn)]
        )
        force, before = self.random.random() < 0.1, self.files()
        self.log.append(f"rollback {name} {selection} force={force}")
        report = rollback.RollbackPlan(
            self.project, Request("rollback", self.session(name), selection, force)
        ).run()
        self.log.append(
            f"  {[(step.action, step.path) for step in report.steps]} {report.conflicts} {report.uncertain}"
        )
        if force:
            self.undo_exactly(report, before)
        else:
            self.check(
                before,
                [deed for deed in self.deeds if deed.who == name and selection.has_turn(deed.turn)],
                report,
            )
            self.rollbacks = [(report, before, self.files())]

    def undo_exactly(self, report, before):
        if report.steps:
            self.log.append("undo")
            assert rollback.RollbackPlan(self.project, Request("undo", None)).run().is_complete
        assert self.files() == before

    def undo(self):
        self.end_calls()
        if self.rollbacks and self.rollbacks[0][2] == self.files():
            self.undo_exactly(*self.rollbacks.pop()[:2])

    def remove(self):
        name, purge = self.random.choice(self.sessions), self.random.random() < 0.5
        self.end_calls()
        if not self.session(name).is_tracked:
            return
        committed, before = self.random.random() < 0.4, self.files()
        in_git = self.clone.git("log", "--all", "-p", "--format=", "--no-renames")
        self.log.append(f"{'purge' if purge else 'delete'} {name} committed={committed}")
        result = trash.RemovalPlan(self.session(name), RemovalOptions(purge=purge, committed=committed)).run()
        self.log.append(f"  {result.rollback}")
        own = [deed for deed in self.deeds if deed.who == name]
        spared = (
            set()
            if committed
            else {deed.path for deed in own if (deed.line or f"a/{deed.path}\n+++ /dev/null") in in_git}
        )
        self.check(before, own, result.rollback, spared)
        assert (result.state == "complete") == result.rollback.is_complete
        assert self.session(name).is_tracked == (not purge or result.state != "complete")
        self.sessions[self.sessions.index(name)], self.rollbacks = f"{name}+", []

    def collect(self):
        self.log.append("gc")
        trash.PrunePlan(self.project).run()

    # What must hold

    def check(self, before, undone, report, spared=()):
        """Only the chosen deeds may go, and after a success they have all gone."""
        after = self.files()
        for path in self.free:
            chosen = [deed for deed in undone if deed.path == path]
            if path in self.doubtful and chosen:
                continue
            was, now = (set(files.get(path, "").split("\n")) for files in (before, after))
            own = {deed.line for deed in chosen}
            restorable = {line for deed in chosen for line in deed.removed.split("\n")}
            assert {line for line in was - now if line.startswith("<")} <= own, f"{path} lost another's line"
            assert chosen or before.get(path) == after.get(path), f"{path} was not the session's"
            assert {line for line in now - was if line.startswith("<")} <= restorable, f"{path} gained a line"
            if report.is_complete and path not in spared and chosen:
                self.check_twin(path, chosen, after.get(path))

    def check_twin(self, path, chosen, text):
        assert not any(deed.line and deed.line in (text or "") for deed in chosen), (
            f"{path} keeps the session's line"
        )
        deeds = [deed for deed in self.deeds if deed.path == path]
        # Where another session has removed the file too, the twin depends on whether that still stands.
        if any(deed.slot is None and deed not in chosen for deed in deeds):
            return
        persons = {deed.slot: deed.line for deed in deeds if deed.who == PERSON}
        others = {deed.slot: deed.line for deed in deeds if deed not in chosen and deed.line in (text or "")}
        exists = path in COMMITTED or persons or others
        if exists or all(deed in chosen for deed in deeds):
            assert text == (text_of(persons | others) if exists else None), f"{path} is not the twin's"

    def check_recoverable(self):
        """Each of the person's lines is in the worktree, in a kept copy, or in a journal."""
        trash.PrunePlan(self.project).run()
        contents = {
            change.before.content
            for row in rollback.backups.listing(self.project)
            for _, change in rollback.backups.choose(self.project, [row.path], row.id)
        }
        for file in self.project.store.journals.all():
            contents |= journal.private.read_file(self.project, file).contents()
        with self.project.store.database() as database:
            texts = [database.contents.require(content, "").decode() for content in contents]
        given_up = [deed.removed for deed in self.deeds if deed.who == PERSON]
        everything = "".join([*texts, *self.files().values(), *given_up])
        for deed in self.deeds:
            assert deed.who != PERSON or deed.line in everything, f"{deed.line} is lost"
