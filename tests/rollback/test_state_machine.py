"""Odd names and kinds of file: two sessions and a person take turns at one worktree."""

import itertools
import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from dsh_git import files, rollback, track
from dsh_git.platforms import remove_tree
from dsh_git.project import Project
from dsh_git.rollback import Request
from dsh_git.sessions import Catalog
from dsh_git.shell import Script
from dsh_git.track import Call
from tests.support.clones import Clone

paths = st.sampled_from(["a", "-b c", "目录", "目录/[x]*", "目录/深/\n", "a/inner"])
edits = st.tuples(
    st.sampled_from(["top", "bottom", "crlf", "binary", "remove", "mkdir", "link", "chmod", "move"]),
    paths,
    paths,
)
sessions = st.sampled_from(["one", "two"])


class Worktree(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.clone = Clone(self.folder / "app")
        self.clone.git("init", "-q")
        self.clone.commit({"a": "1\n2\n3\n4\n"})
        self.clone.write({".git/dsh/install.json": '{"version": 1}'})
        self.project, self.serial = Project.at(self.clone.root), itertools.count(1)

    def teardown(self):
        remove_tree(self.folder)

    def edit(self, who, kind, name, other):
        path, mark = self.clone.root / name, f"<{who} {next(self.serial)}>".encode()
        if any(parent.is_symlink() for parent in (*path.parents, *(self.clone.root / other).parents)):
            return
        with suppress(OSError):
            if kind == "move":
                path.rename(self.clone.root / other)
            elif kind == "chmod" and not path.is_symlink():
                path.chmod(path.stat().st_mode & 0o777 ^ 0o055)
            elif kind in ("remove", "link", "mkdir"):
                remove_tree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
                path.symlink_to(other) if kind == "link" else path.mkdir(
                    parents=True
                ) if kind == "mkdir" else None
            elif not path.is_symlink():
                path.parent.mkdir(parents=True, exist_ok=True)
                old = path.read_bytes() if path.exists() else b"1\n2\n3\n"
                line = mark + {"crlf": b"\r\n", "binary": b"\0\xff\n"}.get(kind, b"\n")
                path.write_bytes(line + old if kind == "top" else old + line)

    def persons_marks(self):
        data = b"\n".join(content for _, content in self.clone.tree().values() if isinstance(content, bytes))
        return {line.partition(b">")[0] for line in data.split(b"\n") if line.startswith(b"<person")}

    def run_call(self, session, changes):
        names = shlex.join(
            f"./{part}" for _, *pair in changes for name in pair for part in (*files.parents(name), name)
        )
        command = f'for path in {names}; do rm -r "$path"; cp -r x "$path"; done'
        call = Call(
            session, session, str(next(self.serial)), 1, "bash", self.clone.root, script=Script(command)
        )
        witness = track.begin(self.project, call)
        for change in changes:
            self.edit(session, *change)
        track.finish(self.project, call, witness)

    @rule(change=edits)
    def person_edits(self, change):
        self.edit("person", *change)

    @rule(session=sessions, changes=st.lists(edits, min_size=1, max_size=3))
    def session_edits(self, session, changes):
        self.run_call(session, changes)

    def run_request(self, kind, session, **options):
        request = Request(kind, Catalog(self.project).session(session), **options)
        return rollback.RollbackPlan(self.project, request).run()

    @rule(changes=st.lists(edits, min_size=1, max_size=4))
    def an_undisturbed_session_leaves_no_trace(self, changes):
        before, session = self.clone.tree(), f"brief-{next(self.serial)}"
        self.run_call(session, changes)
        report = self.run_request("rollback", session)
        assert report.is_complete and self.clone.tree() == before, report

    @rule(session=sessions, force=st.booleans(), undo=st.booleans())
    def roll_back(self, session, force, undo):
        if not self.project.store.journals.here(session).exists():
            return
        before, marks = self.clone.tree(), self.persons_marks()
        report = self.run_request("rollback", session, force=force)
        assert force or marks <= self.persons_marks()
        if report.steps and (undo or force):
            assert not self.run_request("undo", session).conflicts
            assert self.clone.tree() == before


pytestmark = pytest.mark.slow
TestWorktree = Worktree.TestCase
TestWorktree.settings = settings(
    max_examples=int(os.environ.get("EXAMPLES", 40)), stateful_step_count=20, phases=["generate"]
)
