"""Programs that write the paths that they are given."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from dsh_git.shell import HERE, Arguments, Word, programs
from dsh_git.store.records import Effect, Role
from dsh_git.track.claims.command_writes import ANY, WRITTEN, CommandWrites

Handler = Callable[[CommandWrites, str, Arguments], None]

_OPERAND_EFFECTS: dict[str, tuple[Effect, ...]] = {
    **dict.fromkeys(("tee", "sponge", "truncate"), WRITTEN),
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred"), ("deleted",)),
    **dict.fromkeys(("touch", "mkdir", "mkfifo"), ("created",)),
    "chmod": ("mode",),
}


def _write_operands(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `rm`, `tee`, `mkdir` and the like, which do one thing to each operand."""
    effects = _OPERAND_EFFECTS[program]
    options_with_values = ("-s", "-d", "-t", "-r") if program in ("truncate", "touch") else ("-m",)
    paths = arguments.paths(*options_with_values)
    if program == "chmod" and not arguments.has("-x", "-w", "-r"):
        paths = paths[1:]  # The first operand is the mode.
    is_tree = program == "rm" or arguments.has("-R")
    for path in paths:
        writes.claim(path, effects, is_tree=is_tree)
        if program in ("mkdir", "rmdir") and path.is_known:
            for parent in Path(path.text).parents:
                writes.claim(Word.literal(str(parent)), effects)


def _edit_in_place(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `sed` or `perl`, which edit their files if they are given `-i`."""
    if not any(re.match(r"--in-place|-[a-zA-Z0-9]*i", text) for text in arguments.texts):
        if program != "sed":
            writes.unknown()
        return
    has_script_option = any(
        re.fullmatch(r"-[a-zA-Z0-9]*[ef]|--expression.*|-E", text)
        for text in arguments.texts
        if program != "sed" or text != "-E"
    )
    script_options = [text for text in arguments.texts if re.fullmatch(r"-[a-zA-Z0-9]*[ef]", text)]
    paths = arguments.paths(*script_options)
    if not has_script_option:
        paths = paths[1:]  # The first operand is the script.
    keeps_backup = any(re.match(r"--in-place=.|-[a-z]*i[.~_]", text) for text in arguments.texts)
    for path in paths:
        writes.claim(path, ("modified",))
        if keeps_backup:
            writes.claim(Word(path.text + "*", path.pattern + "?*"), WRITTEN)


def _copy(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `cp`, `mv`, `ln` and the like, which take sources and then a target."""
    sources = arguments.paths("-t", "-m", "--exclude")
    if not sources:
        return
    target = arguments.path("-t")
    if target is None:
        target = sources.pop() if len(sources) > 1 else HERE.under(arguments.cwd)
    is_folder = os.path.isdir(target.text)
    # A source that ends so stands for what it holds, which is merged into the target.
    merging_endings = ("/", "/.") if program == "rsync" else ("/.",)
    for source in sources:
        writes.copies_from(source)
        if program == "mv":
            writes.claim(source, ("deleted",), is_tree=True)
        is_merged = is_folder and source.text.endswith(merging_endings)
        role: Role = "rewrites" if is_merged else "names"
        name = Word(*(os.path.basename(text.rstrip("/")) for text in source))
        writes.claim(name.under(target), ANY, role, is_tree=True)
    writes.claim(target, ANY, is_tree=not is_folder)
    if is_folder and (program == "rsync" or arguments.has("-T")):
        writes.claim(target, ANY, "rewrites", is_tree=True)


def _concatenate(writes: CommandWrites, _program: str, arguments: Arguments) -> None:
    for path in arguments.paths():
        writes.copies_from(path)


def _compress(writes: CommandWrites, _program: str, arguments: Arguments) -> None:
    """Read `gzip` and the like, which replace each file by one with an ending more or less."""
    for path in arguments.paths():
        writes.copies_from(path)
        writes.claim(path, ("deleted",))
        writes.claim(Word(path.text + "*", path.pattern + ".*"), WRITTEN)
        writes.claim(Word(*(os.path.splitext(text)[0] for text in path)), WRITTEN)


def _archive(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read `tar`, `zip` or `unzip`. The first path is the archive."""
    options = "".join(filter(re.compile(r"-\w").match, arguments.texts))
    mode = "".join(arguments.texts[:1]) + options
    paths = arguments.paths("-C", "-d", "-x")
    if program == "tar" and paths and not arguments.texts[0].startswith("-"):
        paths = paths[1:]  # The first operand is the mode, as in `tar czf`.
    packs = program == "zip" or (program == "tar" and ("c" in mode or arguments.has("--create")))
    if packs:
        for path in paths[:1]:
            writes.claim(Word(path.text + "*", path.pattern + "*"), WRITTEN)
        removes = arguments.has("--remove-files", "--move") or (program == "zip" and "m" in options)
        for path in paths[1:]:
            writes.copies_from(path)
            if removes:
                writes.claim(path, ("deleted",), is_tree=True)
        return
    for path in paths[:1]:
        writes.copies_from(path)
    writes.claim(arguments.path("-C", "-d") or arguments.cwd, ANY, "rewrites", is_tree=True)
    writes.reach("artifacts")


def _write_option(writes: CommandWrites, program: str, arguments: Arguments) -> None:
    """Read a program that writes the file which an option names, or a download named after its URL."""
    option = {"wget": "-[a-zA-Z]*O|--output-document", "dd": "of"}.get(program, "-[a-zA-Z]*o|--output")
    if target := arguments.matching(option):
        writes.claim(target.under(arguments.cwd), WRITTEN)
    elif program in ("curl", "wget"):
        folder = arguments.path("--output-dir", "-P") or arguments.cwd
        for url in (text for text in arguments.texts if "://" in text):
            without_query = re.split("[?#]", url)[0]
            name = without_query.rpartition("/")[2] or "index.html"
            writes.claim(Word.literal(name).under(folder), WRITTEN)
    if program in programs.CHECKERS:
        writes.check()


def _patch(writes: CommandWrites, _program: str, arguments: Arguments) -> None:
    writes.claim(arguments.cwd, ANY, "rewrites", is_tree=True)
    writes.unknown()


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_OPERAND_EFFECTS, _write_operands),
    **dict.fromkeys(("sed", "gsed", "perl"), _edit_in_place),
    **dict.fromkeys(("cp", "install", "ln", "mv", "rsync"), _copy),
    **dict.fromkeys("bunzip2 bzip2 gunzip gzip unxz xz zstd".split(), _compress),
    **dict.fromkeys(("tar", "unzip", "zip"), _archive),
    **dict.fromkeys("c++ cc clang clang++ curl dd g++ gcc sort wget".split(), _write_option),
    "cat": _concatenate,
    "patch": _patch,
}
