"""What Git's commands write in the worktree."""

import os

from dsh_git.shell import Arguments, programs
from dsh_git.store.records import Effect, Role
from dsh_git.track.claims import file_programs
from dsh_git.track.claims.command_writes import ANY, WRITTEN, CommandWrites


def read(writes: CommandWrites, _program: str, arguments: Arguments) -> None:
    """Claim what one run of `git` may write, by its verb."""
    arguments = _without_own_options(arguments)
    verb = arguments.texts[0] if arguments.texts else ""
    rest = Arguments(arguments.words[1:], arguments.cwd)
    everywhere = writes.everywhere
    writes.claims.applies_stash |= verb == "stash" and rest.has("apply", "pop")
    writes.claims.commits |= verb in programs.GIT_COMMITTING
    effects: tuple[Effect, ...]
    if verb in ("rm", "mv"):
        file_programs.HANDLERS[verb](writes, verb, rest)
    elif verb in programs.GIT_RESTORING:
        writes.claim(everywhere, ANY, "restores", is_tree=True)
        if verb in ("checkout", "restore"):
            for path in rest.paths("-s", "--source", "-b", "-B"):
                role: Role = "rewrites" if os.path.isdir(path.text) else "names"
                writes.claim(path, ANY, role, is_tree=True)
        writes.reach("artifacts")
    elif verb in programs.GIT_MERGING:
        # What a merge removes only follows HEAD. A commit of the session's own may remove files too.
        effects = ANY if verb in programs.GIT_COMMITTING else (*WRITTEN, "mode")
        writes.claim(everywhere, effects, "restores", is_tree=True)
        writes.reach("artifacts")
    elif verb in programs.GIT_PATCHING or verb in programs.GIT_CREATING:
        writes.claim(everywhere, ANY, "restores", is_tree=True)
        effects = ANY if verb in programs.GIT_PATCHING else ("created",)
        writes.claim(everywhere, effects, "rewrites", is_tree=True)
        writes.reach("artifacts")
    elif verb in programs.GIT_WITH_HOOKS:
        writes.claim(everywhere, ("modified",), "formats", is_tree=True)
        writes.reach("artifacts")
    elif verb not in programs.GIT_READING:  # An alias, or an extension.
        writes.unknown()


def _without_own_options(arguments: Arguments) -> Arguments:
    """Return the words from the verb on, in the directory that `-C` leads to."""
    words = arguments.words
    cwd = arguments.cwd
    while words and words[0].text.startswith("-"):
        option = words[0].text
        if option == "-C" and len(words) > 1:
            cwd = words[1].under(cwd)
        length = 2 if option in ("-C", "-c") else 1
        words = words[length:]
    return Arguments(words, cwd)
