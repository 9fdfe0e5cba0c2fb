"""Git works as it does without us."""

from tests.support.clones import Clone
from tests.support.working import Worked, sessions_on

LARGE_FILE_HOOK = "#!/bin/sh\ntest $(git diff --cached | wc -c) -lt 1000\n"
# A step that starts with "agent" is a session's turn.
STEPS = [
    "git switch -c one",
    "agent echo 'first = change(1)' >> a",
    "git commit -am One",
    "git push -u origin one",
    "git switch -c two main",
    "agent echo 'second = change(2)' >> b",
    "git add b; git commit -m Two",
    "git push -u origin two",
    "git switch -c picked main; git cherry-pick two",
    "git revert --no-edit HEAD",
    "git switch main; git merge --no-ff --no-edit one",
    "git merge --squash two; git commit -m Squashed",
    "git push",
    "agent echo 'third = change(3)' >> a",
    "git stash",
    "git stash pop",
    "git commit -a --amend --no-edit",
    "git push",
    "git push --force-with-lease",
    "git switch one; git rebase main",
    "git switch picked; echo clash >> b; git commit -am Clash; git merge main",
    "git merge --abort",
    "git commit -m Nothing",
    "git reset --hard HEAD~",
    "git tag v1 main; git push --tags",
    "git push origin :two",
    "git worktree add ../second main",
    "git pull --rebase origin main",
]


def run_steps(folder, *options):
    clone = Clone(folder / "app")
    clone.sh("git init -q; git init -q --bare ../origin.git; git remote add origin ../origin.git")
    clone.commit({"a": "a\n", "b": "b\n"})
    clone.git("push", "-qu", "origin", "main")
    clone.write({".git/hooks/pre-commit": LARGE_FILE_HOOK})
    clone.sh("chmod +x .git/hooks/pre-commit")
    session = Worked(clone) if options else None
    if options:
        clone.dsh("install", "--no-host", *options)
    seen = []
    for step in STEPS:
        if session and step.startswith("agent"):
            status = session.turn("Work", step.removeprefix("agent ")).status
        else:
            status = clone.sh(step.removeprefix("agent "), status=None).status
        trees = clone.git("for-each-ref", "--format=%(refname) %(tree)", "refs/heads", "refs/remotes")
        contents = clone.tree()
        seen.append((step, status, trees, contents, clone.git("ls-files", "-s")))
    return clone, seen


def test_ordinary_operations_give_the_same_trees_and_exit_statuses_under_auto(tmp_path):
    _, without = run_steps(tmp_path / "without")
    clone, with_auto = run_steps(tmp_path / "with", "--auto")

    assert with_auto == without
    assert {status for _, status, *_ in without} == {0, 1}
    assert "third = change" in sessions_on(clone)
