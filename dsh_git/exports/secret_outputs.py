"""The commands and files whose bare contents are a secret."""

import posixpath
import re
from collections.abc import Iterator

from dsh_git import shell
from dsh_git.redaction import names
from dsh_git.shell import Command, programs

# Most commands have none of these, and are not parsed.
_HINT = re.compile(
    r"(?i)key|token|secret|pass|pwd|cred|auth|rand|uuid|vault|decrypt|pwgen|diceware|\bop\b|\bbw\b|\bsops\b|gpg|\bage\b|openssl"
)
_DEEPEST = 3
_SETTINGS_FILE = re.compile(r"env(\.\w+)?$|(\.ini|conf|config|\.properties|credentials)$")
_RANDOM_TEXT = re.compile(r"[^>;&\n$]*\btr [^>;&\n]*<\s*/dev/u?random *\| *(head|fold)[^>;&\n]*(; *echo)?\s*")
_SECRET_FOLDERS = frozenset(("secrets", ".secrets", "credentials"))
_BARE_ENDINGS = ("", ".txt", ".key", ".secret", ".token", ".pass", ".password", ".pwd")


def _is_secret_name(name: str) -> bool:
    return names.sensitivity(name) > names.Sensitivity.NONE


def holds_bare_secret(path: str) -> bool:
    """Tell by its name whether a file holds nothing but a secret.

    Source code and structured files name their own values, and the rules find those.
    """
    folder, name = posixpath.split(path.replace("\\", "/"))
    stem, ending = posixpath.splitext(name)
    is_named = (
        _is_secret_name(stem) or _is_secret_name(ending) or posixpath.basename(folder) in _SECRET_FOLDERS
    )
    if not is_named or ending.lower() not in _BARE_ENDINGS:
        return False
    return not re.search("(?i)pub|^passwd$|authorized|readme", stem)


def _prints_secret(command: Command, depth: int) -> bool:
    program = command.program
    operands = command.texts[1:]
    line = " ".join([program, *operands])
    if any(re.match(pattern, line, re.DOTALL) for pattern in programs.SECRET_PRINTERS):
        return True
    if re.match(programs.SETTING_PRINTERS, line):
        return any(map(_is_secret_name, operands))
    if program in programs.TYPISTS:
        inner = re.findall(r"\$\(([^()]*)\)", command.source) if depth < _DEEPEST else []
        is_substituted = any(share_of_secrets(shell.Script(text), depth + 1) == 1 for text in inner)
        return is_substituted or any(map(_is_secret_name, _printed_variables(command.source)))
    if program in programs.PRINTERS and program not in programs.DATABASE_CLIENTS:
        return any(map(holds_bare_secret, (*operands, *(word.text for word in command.inputs))))
    if program in programs.FILTERS:
        return _cuts_out_secret(program, operands)
    return _names_secret_in_code(program, operands)


def _cuts_out_secret(program: str, operands: list[str]) -> bool:
    """Tell whether a filter picks a secret's field out of structured data or a settings file."""
    if program in ("jq", "yq"):
        return any(word[:1] == "." and _is_secret_name(word) for word in operands)
    pattern = next((word for word in operands if not word.startswith("-")), "")
    names_one = any(map(_is_secret_name, re.findall(r"\w+", pattern)))
    return names_one and any(map(_SETTINGS_FILE.search, operands))


def _names_secret_in_code(program: str, operands: list[str]) -> bool:
    """Tell whether a one-line script prints a secret variable, or a query asks for a secret column."""
    code = " ".join(operands)
    if re.fullmatch(r"python[\d.]*|node|ruby|perl|php", program):
        variables = re.findall(r"""(?:environ|getenv|\.env|ENV)(?:\.get)?[.(\[{]+["']?(\w+)""", code)
        return any(map(_is_secret_name, variables)) and not re.search(r"\b(len|bool)\(|\.length", code)
    if program not in programs.DATABASE_CLIENTS:
        return False
    columns = re.findall(r"(?is)\bselect\b(.{1,500}?)\bfrom\b", code)
    return any(map(_is_secret_name, re.findall(r"\w+(?![\w)])", " ".join(columns))))


def _printed_variables(source: str) -> Iterator[str]:
    """Yield the variables whose value is printed, and not only its length or whether it is set."""
    return (match[1] or match[2] for match in re.finditer(r"\$(?:(?:env:)?(\w+)|\{(\w+)(?!\w|:?\+))", source))


def share_of_secrets(script: shell.Script, depth: int = 0) -> float:
    """Return what share of a script's pipelines that print, print a secret."""
    if not _HINT.search(script.text):
        return 0
    if _RANDOM_TEXT.fullmatch(script.text):
        return 1
    verdicts = []
    shown = [command for command in shell.read(script, "") if command.is_shown]
    for pipeline in shell.pipelines(shown):
        has_secret = False
        for command in pipeline:
            passes_it_on = command.program in {*programs.PRINTERS, *programs.FILTERS, "tee"}
            has_secret = (has_secret and passes_it_on) or _prints_secret(command, depth)
        if pipeline[-1].program not in programs.SILENT and pipeline[-1].texts != ["echo"]:
            verdicts.append(has_secret)
    return sum(verdicts) / max(1, len(verdicts))
