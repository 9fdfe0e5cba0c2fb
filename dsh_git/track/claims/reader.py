"""Following a command through wrappers, scripts and tools to the programs that write."""

import json
import os
import re
import shlex
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from dsh_git import limits, platforms, shell
from dsh_git.shell import HERE, Arguments, Command, Word, programs
from dsh_git.store.records import Effect, Role
from dsh_git.track.claims import file_programs, git_commands
from dsh_git.track.claims.command_writes import ANY, WRITTEN, CommandWrites, existing

_DEEPEST = 4  # Scripts that run scripts.
_LONGEST_SCRIPT = 256 * limits.KIB


def read(script: shell.Script, cwd: Path, root: Path) -> CommandWrites:
    """Return what a script writes. A call with none is another kind of tool's, and may write anything."""
    writes = CommandWrites(root)
    try:
        if script.text:
            _read(writes, script, str(cwd))
        else:
            writes.unknown()
    except (OSError, ValueError, RecursionError):  # It looks at whatever paths the command names.
        writes.unknown()
    return writes


def _read(writes: CommandWrites, script: shell.Script, cwd: str) -> None:
    """Add the claims of each command in a script."""
    if writes.depth >= _DEEPEST:
        writes.unknown()
        return
    writes.depth += 1
    for command in shell.read(script, cwd):
        claim_count = len(writes.claims.writes)
        source_count = len(writes.sources)
        writes.command = command
        for output in command.outputs:
            writes.claim(output.under(command.directory), WRITTEN)
        _read_program(writes, command)
        has_sources = len(writes.sources) > source_count
        for claim in writes.claims.writes[claim_count:]:
            claim.is_copy = has_sources
    writes.depth -= 1


def _read_program(writes: CommandWrites, command: Command) -> None:
    """Add what a command's program writes, apart from its redirections."""
    if command.is_remote:  # A container may have the worktree mounted anywhere.
        writes.delegates = True
        writes.unknown()
        return
    if not command.words:
        return
    program = command.program
    arguments = command.arguments
    if program in programs.LISTERS:
        writes.output_names_writes = False
    is_download = program == "curl" and arguments.value("-o", "--output") is not None
    if program in programs.DELEGATORS and not is_download:
        writes.delegates = True
    if handler := _HANDLERS.get(program):
        handler(writes, program, arguments)
    elif program not in programs.READERS and not _tool(writes, program, arguments):
        file = command.words[0].under(command.directory) if "/" in command.texts[0] else None
        _script(writes, file, arguments)


def _for_each_file(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `find` or `xargs`, which run a command on files that only running them would tell."""
    inner = CommandWrites(writes.root)
    inner_words = [*_words_run_by(program, arguments), Word.literal("file")]
    _read_program(inner, shell.unwrap(Command(inner_words, writes.everywhere)))
    effects = {effect for claim in inner.claims.writes for effect in claim.effects}
    if "-delete" in arguments.texts:
        effects.add("deleted")
    if effects:
        targets = _targets_searched(arguments) if program == "find" else [writes.everywhere]
        name = _only_name(arguments)
        for target in targets:
            _claim_found(writes, target, name, [effect for effect in ANY if effect in effects])
    if inner.claims.reach == "anything":
        writes.unknown()
    writes.reach(inner.claims.reach)
    writes.claims.checks |= inner.claims.checks


def _words_run_by(program: str, arguments: Arguments) -> list[Word]:
    """Return the command that `find` or `xargs` runs, without the marks for its files."""
    numbered = enumerate(arguments.texts)
    if program == "find":
        starts = (index + 1 for index, text in numbered if text in ("-exec", "-execdir"))
    else:
        starts = (index for index, text in numbered if not re.fullmatch(r"-\S*|\d+|\{\}", text))
    start = next(starts, len(arguments.texts))
    return [word for word in arguments.words[start:] if word.text not in ("{}", ";", "+")]


def _targets_searched(arguments: Arguments) -> list[Word]:
    """Return the folders that `find` is given before its first option."""
    targets = takewhile(lambda word: word.text[:1] not in "-(!", arguments.words)
    return [word.under(arguments.cwd) for word in targets] or [arguments.cwd]


def _only_name(arguments: Arguments) -> Word | None:
    """Return the pattern of `-name`, if every file that is found must match it."""
    if arguments.texts.count("-name") == 1 and not arguments.has("-o", "-not", "!"):
        return arguments.value("-name")
    return None


def _claim_found(writes: CommandWrites, target: Word, name: Word | None, effects: list[Effect]) -> None:
    """Claim these effects on the files that a search of one target finds."""
    if len(effects) == len(ANY):
        writes.copies_from(target)  # As `cp` and `mv` do, it writes somewhere else.
        writes.unknown()
    elif name and effects == ["deleted"]:
        pattern = f"**/{name.text}"
        writes.claim(Word(pattern, pattern).under(target), effects, is_tree=True)
    else:
        endings = name.text.rpartition("*")[2] if name else ""
        writes.claim(target, effects, "rewrites", is_tree=True, endings=endings)


def _tool(writes: CommandWrites, program: str, arguments: Arguments) -> bool:
    """Read a formatter, package manager, test runner or build, and tell whether it is one."""
    verb = next((text for text in arguments.texts if not text.startswith("-")), "")
    rewriter = programs.REWRITERS.get(f"{program} {verb}") or programs.REWRITERS.get(program)
    is_asked = rewriter is not None and (not rewriter.flags or arguments.has(*rewriter.flags.split()))
    rewrites = is_asked and not arguments.has(*programs.ONLY_CHECKING_FLAGS)
    if rewriter and rewrites:
        _rewrite(writes, rewriter, arguments)
    if program in programs.MANAGERS:
        return _manage(writes, program, verb, arguments) or rewriter is not None
    is_known = rewriter is not None or program in programs.CHECKERS
    if is_known and not rewrites:
        _check(writes, program, arguments)
    return is_known


def _is_target_to_rewrite(operand: Word, rewriter: programs.Rewriter) -> bool:
    """Tell a path from an option's value. An earlier part of the command may be about to make the file."""
    has_its_ending = operand.text.endswith(tuple(rewriter.endings.split()))
    return has_its_ending or "**" in operand.pattern or bool(existing(operand.pattern, most=1))


def _rewrite(writes: CommandWrites, rewriter: programs.Rewriter, arguments: Arguments) -> None:
    """Read a formatter or a fixer, which modifies its kinds of file in the targets that it is given."""
    known = (path for path in arguments.paths() if path.is_known)
    targets = [path for path in known if _is_target_to_rewrite(path, rewriter)]
    role: Role = "formats" if rewriter.only_layout else "fixes"
    for target in targets or [arguments.cwd]:
        writes.claim(target, ("modified",), role, is_tree=True, endings=rewriter.endings)
    writes.reach("artifacts")
    writes.mention()


def _check(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read a test run or a build, with the reports, bundles and snapshots that it is told to write."""
    writes.check()
    everywhere = writes.everywhere
    endings = programs.BUNDLE_ENDINGS if program in programs.BUNDLERS else ""
    if output := arguments.matching(programs.OUTPUT_OPTION):
        target = output.under(arguments.cwd)
        is_new = not os.path.lexists(target.text)
        writes.claim(target, WRITTEN, is_tree=is_new or bool(endings), endings="" if is_new else endings)
    elif endings:
        writes.claim(everywhere, WRITTEN, "rewrites", is_tree=True, endings=endings)
    updates = any(re.fullmatch(programs.UPDATING_OPTION, text) for text in arguments.texts)
    if updates:
        writes.reach("anything")  # A snapshot may stand in any file, a test's own among them.
    if updates or program in programs.SNAPSHOT_WRITERS:
        effects: tuple[Effect, ...] = ANY if updates else ("created",)
        writes.claim(everywhere, effects, is_tree=True, endings=programs.SNAPSHOT_ENDINGS)


def _manage(writes: CommandWrites, program: str, verb: str, arguments: Arguments) -> bool:
    """Read a package manager's command, and tell whether that explains all that it does."""
    manager = programs.MANAGERS[program]
    # A bare `npm install` adds nothing to the manifest, which a person may be editing meanwhile.
    is_bare_install = verb in ("install", "i") and len(arguments.paths()) <= 1
    manifests = manager.manifests if verb in programs.EDITING_VERBS and not is_bare_install else ""
    if names := f"{manager.locks} {manifests}".strip():
        writes.claim(writes.everywhere, ANY, "manages", is_tree=True, endings=names)
    installs = verb in programs.INSTALLING_VERBS or program in ("pip", "venv", "virtualenv")
    writes.claims.installs |= installs
    if manager.manifests == "package.json" and not installs and verb != "pack":
        return _package_script(writes, arguments)
    if verb in programs.CHECKING_VERBS:
        _check(writes, program, arguments)
        return True
    if (installs and verb != "init") or verb in programs.FIXING_VERBS:
        writes.reach("artifacts")
        return True
    return False


def _package_script(writes: CommandWrites, arguments: Arguments) -> bool:
    """Read the script of `package.json` that a command runs, and tell whether there is one."""
    operands = [text for text in arguments.texts if not text.startswith("-")]
    if operands[:1] in (["run"], ["run-script"]):
        operands = operands[1:]
    name = "".join(operands[:1])
    passed_on = shlex.join(text for text in arguments.texts if text.startswith("-") and text != "--")
    try:
        scripts = json.loads(_small_file(Path(arguments.cwd.text, "package.json")))["scripts"]
        lines = [
            scripts.get(f"pre{name}", ""),
            f"{scripts[name]} {passed_on}",
            scripts.get(f"post{name}", ""),
        ]
        text = "\n".join(lines)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
    was_in_test_script = writes.is_in_test_script
    writes.is_in_test_script |= name in programs.TESTING_VERBS and not passed_on
    _read(writes, shell.Script(text), arguments.cwd.text)
    writes.is_in_test_script = was_in_test_script
    writes.reach("artifacts")
    writes.claims.checks |= not programs.TESTING_VERBS.isdisjoint(name.split(":"))
    return True


def _run_tasks(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `make` and the like. A task is a test or a build only if its name says so and nothing else."""
    writes.echoes_commands |= program in programs.ECHOING
    cwd = arguments.path("-C") or arguments.cwd
    tasks = [
        task for task in Arguments(arguments.words, HERE).paths("-C", "-f", "-j") if "=" not in task.text
    ]
    if not tasks:
        writes.check()
    for task in tasks:
        name = os.path.basename(task.text)
        words = set(re.split("[-_:]", name))
        if not words.isdisjoint(programs.CHECKING_VERBS):
            writes.check()
        if "." in name and program in programs.ECHOING:
            writes.claim(task.under(cwd), WRITTEN)
            writes.check()
        elif not words <= programs.CHECKING_VERBS:
            writes.unknown()


def _interpret(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read a shell or another interpreter, by the script that it is given."""
    if program == "node" and arguments.has("--test"):
        writes.check()
        return
    is_inline = arguments.has("-c", "-e", "-")
    file = None if is_inline else next(iter(arguments.paths()), None)
    _script(writes, file, arguments, is_shell=program not in ("python", "node", "ruby", "deno"))


def _script(
    writes: CommandWrites, file: Word | None, arguments: Arguments, *, is_shell: bool = False
) -> None:
    """Read a program that we do not know. Its text, and a shell script's commands, still tell something."""
    text = ""
    name = ""
    if file:
        with suppress(OSError, ValueError):  # Without its text, it is judged by its name alone.
            text = _small_file(Path(file.text))
        name = os.path.basename(file.text)
        writes.claims.scripts.append(platforms.relative(file.text, writes.root) if file.is_known else "")
    is_shell_script = is_shell or re.match(r"#!\S*(/| )(ba|da|z)?sh\b", text)
    if text and is_shell_script and arguments.cwd.is_known:
        _read(writes, shell.Script(text), arguments.cwd.text)
    elif _is_test_or_build(name, arguments):
        _check(writes, name, arguments)
    else:
        writes.unknown()
        writes.mentions.append(text)


def _is_test_or_build(script: str, arguments: Arguments) -> bool:
    if script in ("manage.py", "setup.py"):
        return arguments.has("test", "build", "sdist", "bdist_wheel", "runserver")
    return bool(re.fullmatch(r"(test_\w+|(run_?)?tests?|[\w.-]+[._](test|spec))\.\w+", script))


_HANDLERS: dict[str, file_programs.Handler] = {
    **file_programs.HANDLERS,
    **dict.fromkeys(("find", "xargs"), _for_each_file),
    **dict.fromkeys(programs.TASK_RUNNERS, _run_tasks),
    **dict.fromkeys(". bash dash deno node python ruby sh source zsh".split(), _interpret),
    "git": git_commands.read,
}


def _small_file(path: Path) -> str:
    """Return a script's text, or raise ValueError if it is no file or is too long."""
    if not path.is_file() or path.stat().st_size > _LONGEST_SCRIPT:
        raise ValueError
    return path.read_text("utf-8")
