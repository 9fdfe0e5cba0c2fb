"""Seeded stories of automatic sharing: partial commits, stacked branches, rebases, forced pushes, squashes.

Each turn adds one line of its own to a file of its own slot. The story finds out with `git grep` where
those lines are, and so what the design lets a push share.
"""

import random

from dsh_git.platforms import remove_tree
from tests.support.clones import Clone
from tests.support.save_stories import DoesNotFitError
from tests.support.working import REMOTE, Worked, sessions_on

FILES = [f"code{number}.py" for number in range(3)]
SLOTS = 12
START = "".join(f"# slot {slot}\n" + "pad = 0\n" * 4 for slot in range(SLOTS))


class Story:
    def __init__(self, folder, seed):
        self.random, self.seed, self.told = random.Random(seed), seed, []
        self.clone = Clone(folder / "app")
        self.clone.sh("git init -q --template=; git init -q --bare --template= ../origin.git")
        self.clone.commit(dict.fromkeys(FILES, START))
        self.clone.sh("git remote add origin $PWD/../origin.git; git push -qu origin main")
        self.clone.dsh("install", "--no-host", "--auto")
        self.slots = self.random.sample([(name, slot) for name in FILES for slot in range(SLOTS)], 20)
        self.sessions = {Worked(self.clone, f"Story {number}"): [] for number in range(2)}
        self.dropped = {}  # By session, the first turn that a rewind dropped.
        self.allowed = set()
        self.serial = 0

    def tell(self, length=14):
        steps = {
            self.take_a_turn: 8,
            self.talk: 1.5,
            self.commit_all: 3,
            self.commit_one_file: 2,
            self.commit_one_hunk: 1,
            self.stack_a_branch: 2,
            self.switch: 1.5,
            self.rebase: 1,
            self.squash: 1,
            self.stash: 1,
            self.throw_away: 1,
            self.reformat: 1,
            self.rewind: 0.5,
            self.push: 3,
        }
        try:
            while len(self.told) < length:
                (step,) = self.random.choices(list(steps), list(steps.values()))
                self.told.append(step.__name__)
                try:
                    step()
                except DoesNotFitError:
                    self.told.pop()
            self.finish()
        except AssertionError as error:
            error.add_note(f"story {self.seed}: {', '.join(self.told)}")
            raise

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial:03}"

    def attempt(self, script, otherwise=":"):
        if self.clone.sh(script, status=None).status:
            self.clone.sh(otherwise, status=None)

    def take_a_turn(self):
        session = self.random.choice(list(self.sessions))
        name, slot = self.slots.pop()
        mark = self.fresh("mark")
        session.turn(f"said{mark}", f"""sed -i "/^# slot {slot}$/a {mark}=call( 'it',1 )" {name}""")
        self.sessions[session].append((mark, True))

    def talk(self):
        session = self.random.choice(list(self.sessions))
        session.turn(f"said{(mark := self.fresh('mark'))}")
        self.sessions[session].append((mark, False))

    def commit_all(self):
        self.attempt("git commit -qam All")

    def commit_one_file(self):
        self.attempt(f"git commit -qm One {self.random.choice(FILES)}")

    def commit_one_hunk(self):
        self.attempt("printf 'y\\nq\\n' | git add -p; git commit -qm Hunk")

    def stack_a_branch(self):
        self.clone.git("switch", "-qc", self.fresh("branch"))

    def branches(self):
        return self.clone.git("branch", "--format=%(refname:short)").split()

    def switch(self):
        self.attempt(f"git switch -q {self.random.choice(self.branches())}")

    def rebase(self):
        self.commit_all()
        self.attempt(f"git rebase -qf {self.random.choice(self.branches())}", "git rebase --abort")

    def squash(self):
        self.commit_all()
        branch = self.clone.git("branch", "--show-current")
        self.attempt(
            f"git switch -q main; git merge -q --squash {branch}; git commit -qm Squash",
            "git reset -q --hard",
        )

    def stash(self):
        self.attempt("git stash -q")

    def throw_away(self):
        self.attempt(
            self.random.choice(["git checkout -q .", "git stash drop -q", "git reset -q --hard HEAD~"])
        )

    def reformat(self):
        self.clone.sh(r"""sed -i "s/=call( 'it',1 )/ = call(\n    \"it\",\n    1,\n)/" code*.py""")

    def rewind(self):
        session = self.random.choice(list(self.sessions))
        if len(self.sessions[session]) < 2:
            raise DoesNotFitError
        turn = self.random.randrange(1, len(self.sessions[session]))
        self.clone.dsh("rewind", session.id, "--to-turn", turn, "--keep-changes", "--yes")
        self.dropped[session] = min(turn, self.dropped.get(session, turn))

    def marks_in(self, *revisions, cwd=""):
        found = self.clone.run("git", "grep", "-hoE", "mark[0-9]{3}", *revisions, cwd=cwd, status=None)
        return set(found.out.split())

    def marks_here(self):
        stashes = self.clone.git("stash", "list", "--format=%H").split()
        return self.marks_in() | self.marks_in("--cached") | self.marks_in(*self.branches(), *stashes)

    def last_turn_to_share(self, session):
        """The last turn whose change the remote holds, before any that it lacks or that was dropped."""
        there = self.marks_in(*self.clone.git("rev-list", "--branches", cwd=REMOTE).split(), cwd=REMOTE)
        here = self.marks_here()
        last = 0
        for number, (mark, has_change) in enumerate(
            self.sessions[session][: self.dropped.get(session)], start=1
        ):
            if has_change and mark in there:
                last = number
            elif has_change and mark in here:
                break
        return last

    def push(self, what="HEAD"):
        told = self.clone.run("git", "push", "-qf", "origin", what).err
        assert "error" not in told and "shared no session" not in told, told
        for session, turns in self.sessions.items():
            self.allowed |= {mark for mark, _ in turns[: self.last_turn_to_share(session)]}
        shared = sessions_on(self.clone)
        leaked = [mark for turns in self.sessions.values() for mark, _ in turns if f"said{mark}" in shared]
        assert set(leaked) <= self.allowed, f"{set(leaked) - self.allowed} left: {told}"

    def finish(self):
        """Once all the work that still exists is pushed, the turns up to each last change arrive."""
        self.told.append("finish")
        self.commit_all()
        for number, stash in enumerate(self.clone.git("stash", "list", "--format=%H").split()):
            self.clone.sh(f"git branch kept{number} $(git commit-tree -m Kept -p {stash}^ {stash}^{{tree}})")
        self.push("--all")
        shared = sessions_on(self.clone)
        for session, turns in self.sessions.items():
            for mark, _ in turns[: self.last_turn_to_share(session)]:
                assert f"Done with said{mark}" in shared, f"{mark} never arrived"


def tell(folder, seed):
    Story(folder, seed).tell()
    remove_tree(folder)
