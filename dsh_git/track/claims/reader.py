"""Following a command through wrappers, scripts and tools to the programs that write."""

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from dsh_git import limits, platforms, shell
from dsh_git.shell import HERE, Arguments, Command, Word, programs
from dsh_git.store.records import Effect, Role
from dsh_git.track.claims import file_programs
from dsh_git.track.claims.command_writes import ANY, WRITTEN, CommandWrites, existing

_DEEPEST = 4  # Scripts that run scripts.
_LONGEST_SCRIPT = 256 * limits.KIB


def read(script: shell.Script, cwd: Path, root: Path) -> CommandWrites:
    """A call with no command is another kind of tool's, and may write anything."""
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
    if writes.depth >= _DEEPEST:
        return writes.unknown()
    writes.depth += 1
    for command in shell.read(script, cwd):
        claim_count, source_count = len(writes.claims.writes), len(writes.sources)
        writes.command = command
        for output in command.outputs:
            writes.claim(output.under(command.directory), WRITTEN)
        _run(writes, command)
        for claim in writes.claims.writes[claim_count:]:
            claim.is_copy = len(writes.sources) > source_count
    writes.depth -= 1
    return None


def _run(writes: CommandWrites, command: Command) -> None:
    if command.is_remote:  # A container may have the worktree mounted anywhere.
        writes.delegates = True
        writes.unknown()
    if command.is_remote or not command.words:
        return
    program, arguments = command.program, command.arguments
    writes.output_names_writes &= program not in programs.LISTERS
    writes.delegates |= program in programs.DELEGATORS and (
        program != "curl" or not arguments.value("-o", "--output")
    )
    if handler := _HANDLERS.get(program):
        handler(writes, program, arguments)
    elif program not in programs.READERS and not _tool(writes, program, arguments):
        _script(
            writes, command.words[0].under(command.directory) if "/" in command.texts[0] else None, arguments
        )


def _for_each_file(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """`find` and `xargs` run a command on files that only running them would tell."""
    texts, words, places = arguments.texts, arguments.words, [Word.literal(str(writes.root))]
    start = next(
        (index for index, text in enumerate(texts) if not re.fullmatch(r"-\S*|\d+|\{\}", text)), len(texts)
    )
    if program == "find":
        first_option = next((index for index, text in enumerate(texts) if text[:1] in "-(!"), len(texts))
        places = [word.under(arguments.cwd) for word in words[:first_option]] or [arguments.cwd]
        start = next(
            (index + 1 for index, text in enumerate(texts) if text in ("-exec", "-execdir")), len(texts)
        )
    inner = CommandWrites(writes.root)
    inner_words = [word for word in words[start:] if word.text not in ("{}", ";", "+")] + [
        Word.literal("file")
    ]
    _run(inner, shell.unwrap(Command(inner_words, Word.literal(str(writes.root)))))
    effects = {effect for claim in inner.claims.writes for effect in claim.effects} | (
        {"deleted"} if "-delete" in texts else set()
    )
    name = (
        arguments.value("-name")
        if texts.count("-name") == 1 and not arguments.has("-o", "-not", "!")
        else None
    )
    claimed = [effect for effect in ANY if effect in effects]
    for place in places if effects else ():
        if len(claimed) == len(ANY):
            writes.copies_from(place)  # As `cp` and `mv` do, it writes somewhere else.
            writes.unknown()
        elif name and claimed == ["deleted"]:
            writes.claim(Word(f"**/{name.text}", f"**/{name.text}").under(place), claimed, is_tree=True)
        else:
            writes.claim(
                place, claimed, "rewrites", is_tree=True, endings=name.text.rpartition("*")[2] if name else ""
            )
    if inner.claims.reach == "anything":
        writes.unknown()
    writes.reach(inner.claims.reach)
    writes.claims.checks |= inner.claims.checks


def _git(writes: CommandWrites, _program: str, arguments: Arguments) -> None:
    while arguments.texts[:1] and arguments.texts[0].startswith("-"):
        cwd = (
            arguments.words[1].under(arguments.cwd)
            if arguments.texts[0] == "-C" and arguments.words[1:]
            else arguments.cwd
        )
        arguments = Arguments(arguments.words[2 if arguments.texts[0] in ("-C", "-c") else 1 :], cwd)
    verb, rest, everywhere = (
        "".join(arguments.texts[:1]),
        Arguments(arguments.words[1:], arguments.cwd),
        Word.literal(str(writes.root)),
    )
    writes.claims.applies_stash |= verb == "stash" and rest.has("apply", "pop")
    writes.claims.commits |= verb in programs.GIT_COMMITTING
    if verb in ("rm", "mv"):
        _HANDLERS[verb](writes, verb, rest)
    elif verb in programs.GIT_RESTORING:
        writes.claim(everywhere, ANY, "restores", is_tree=True)
        for path in rest.paths("-s", "--source", "-b", "-B") if verb in ("checkout", "restore") else ():
            writes.claim(path, ANY, "rewrites" if os.path.isdir(path.text) else "names", is_tree=True)
        writes.reach("artifacts")
    elif verb in programs.GIT_MERGING:
        # What a merge removes only follows HEAD. A commit of the session's own may remove files too.
        effects: tuple[Effect, ...] = ANY if verb in programs.GIT_COMMITTING else (*WRITTEN, "mode")
        writes.claim(everywhere, effects, "restores", is_tree=True)
        writes.reach("artifacts")
    elif verb in programs.GIT_PATCHING or verb in programs.GIT_CREATING:
        writes.claim(everywhere, ANY, "restores", is_tree=True)
        writes.claim(
            everywhere, ANY if verb in programs.GIT_PATCHING else ("created",), "rewrites", is_tree=True
        )
        writes.reach("artifacts")
    elif verb in programs.GIT_WITH_HOOKS:
        writes.claim(everywhere, ("modified",), "formats", is_tree=True)
        writes.reach("artifacts")
    elif verb not in programs.GIT_READING:  # An alias, or an extension.
        writes.unknown()


def _tool(writes: CommandWrites, program: str, arguments: Arguments) -> bool:
    """Read a formatter, package manager, test runner or build. Returns whether it is one."""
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


def _rewrite(writes: CommandWrites, rewriter: programs.Rewriter, arguments: Arguments) -> None:
    known = (path for path in arguments.paths() if path.is_known)
    places = [path for path in known if "**" in path.pattern or existing(path.pattern, most=1)]
    role: Role = "formats" if rewriter.only_layout else "fixes"
    for place in places or [arguments.cwd]:
        writes.claim(place, ("modified",), role, is_tree=True, endings=rewriter.endings)
    writes.reach("artifacts")
    writes.mention()


def _check(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read a test run or a build, with the reports, bundles and snapshots that it is told to write."""
    writes.check()
    everywhere = Word.literal(str(writes.root))
    endings = programs.BUNDLE_ENDINGS if program in programs.BUNDLERS else ""
    if output := arguments.matching(programs.OUTPUT_OPTION):
        place = output.under(arguments.cwd)
        is_new = not os.path.lexists(place.text)
        writes.claim(place, WRITTEN, is_tree=is_new or bool(endings), endings="" if is_new else endings)
    elif endings:
        writes.claim(everywhere, WRITTEN, "rewrites", is_tree=True, endings=endings)
    updates = any(re.fullmatch(programs.UPDATING_OPTION, text) for text in arguments.texts)
    if updates:
        writes.reach("anything")  # A snapshot may stand in any file, a test's own among them.
    if updates or program in programs.SNAPSHOT_WRITERS:
        effects: tuple[Effect, ...] = ANY if updates else ("created",)
        writes.claim(everywhere, effects, is_tree=True, endings=programs.SNAPSHOT_ENDINGS)


def _manage(writes: CommandWrites, program: str, verb: str, arguments: Arguments) -> bool:
    manager, everywhere = programs.MANAGERS[program], Word.literal(str(writes.root))
    # A bare `npm install` adds nothing to the manifest, which a person may be editing meanwhile.
    edits = verb in programs.EDITING_VERBS and (verb not in ("install", "i") or len(arguments.paths()) > 1)
    if names := f"{manager.locks} {manager.manifests * edits}".strip():
        writes.claim(everywhere, ANY, "manages", is_tree=True, endings=names)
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
    """A task is a test or a build only if its name says so and nothing else."""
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
    is_shell = program not in ("python", "node", "ruby", "deno")
    if program == "node" and arguments.has("--test"):
        writes.check()
    else:
        script_file = None if arguments.has("-c", "-e", "-") else next(iter(arguments.paths()), None)
        _script(writes, script_file, arguments, is_shell=is_shell)


def _script(
    writes: CommandWrites, file: Word | None, arguments: Arguments, *, is_shell: bool = False
) -> None:
    """A program that we do not know. Its own text, and a shell script's commands, still tell something."""
    text = ""
    with suppress(OSError, ValueError):
        text = _small_file(Path(file.text)) if file else ""
    name = os.path.basename(file.text) if file else ""
    if file:
        writes.claims.scripts.append(platforms.relative(file.text, writes.root) if file.is_known else "")
    if text and (is_shell or re.match(r"#!\S*(/| )(ba|da|z)?sh\b", text)) and arguments.cwd.is_known:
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
    "git": _git,
}


def _small_file(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _LONGEST_SCRIPT:
        raise ValueError
    return path.read_text("utf-8")
