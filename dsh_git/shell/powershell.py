"""A PowerShell command as the Bash command that reads and writes the same files. Neither is ever run."""

import posixpath
import re
import shlex
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""[ \t]+|`\r?\n|\#[^\n]*
    | (?P<operator>&&|\|\||[;|]|\r?\n)
    | (?P<redirection>[\d*]?>>?(?:&\d)?)
    | (?P<word>@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|(?:'(?:[^']|'')*+'|"(?:[^"`]|`.|"")*+"|`.|[^\s;|>,(){}'"`])++)
    | (?P<comma>,) | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_OR_BARE = re.compile(r"""'((?:[^']|'')*+)'|"((?:[^"`]|`.|"")*+)"|([^'"]+)""", re.DOTALL)
_VARIABLE = re.compile(r"(?i)(?<!`)\$\{?(?:env:)?(\w+)\}?")
_STRING = r"""('[^']{1,500}'|"[^"]{1,500}")"""
_PATH_PART = r"""('[^']{1,500}'|"[^"]{1,500}"|[^\s()'"]{1,500})"""
_SAME_TEXT = r"(?:\.\w*(?:Value|Token|String|Text)|\.Trim\w*\(\))?"
# Spellings that only read, each with a plainer one.
_PLAINER = {
    r"""\[(?:System\.)?Environment\]::GetEnvironmentVariable\(\s*["'](\w+)["'][^()]{0,80}\)""": r"$env:\1",
    r"\b(?:Get-Item|gi|Get-ChildItem|gci|dir|ls) +(?:-Path +)?Env:\\?(\w+)(?![\w*])": r"$env:\1",
    r"\$\{env:(\w+)\}(?!\w)": r"$env:\1",
    r"""\bcmd(?:\.exe)? +/c +["']?echo +%(\w+)%["']?""": r"$env:\1",
    r"""\bcmd(?:\.exe)? +/c +("?)((?:type|more|findstr) [^&|;\n]{1,500}?)\1(?= *(?:\r?\n|\Z|[;|]))""": r"\2",
    r"%(\w+)%(?=\\)": r"$env:\1",
    rf"\(Join-Path +(?:-Path +)?{_PATH_PART} +(?:-ChildPath +)?{_PATH_PART} *\)": r"\1/\2",
    rf"\[(?:System\.)?IO\.File\]::ReadAll\w+\(\s*{_STRING}[^()]{{0,80}}\)": r"(Get-Content \1)",
    rf"\[(?:System\.)?Convert\]::To(?:Base64|Hex)String\(\(Get-Content {_STRING}\)\)": r"(base64 \1)",
    r"(?m)(^|; *)\(([^()\n;]{1,500})\)" + _SAME_TEXT + r"(?= *(?:\r?$|;))": r"\1\2",
}
_LISTINGS = ("get-childitem", "gci", "dir", "ls")
_FILE_READERS = ("get-content", "gc", "type", "cat", "select-string", "sls")
_UNKNOWN = '"$unknown"'
_PROGRAMS = {
    alias: program
    for program, aliases in {
        "cat": "get-content gc type cat select-object select out-string sort-object",
        "cd": "set-location sl cd chdir push-location pushd",
        "column": "import-csv ipcsv convertfrom-json convertto-json format-list fl format-table ft",
        "cp -r": "copy-item cpi copy cp",
        "curl": "invoke-webrequest iwr invoke-restmethod irm",
        "echo": "write-output write write-host echo",
        "grep": "select-string sls",
        "ls": "get-childitem gci dir ls get-item get-location test-path",
        "mkdir -p": "mkdir md",
        "mv": "move-item mi move mv",
        "rename": "rename-item rni ren",
        "rm -r": "remove-item ri del erase rd rmdir rm",
        "tee": "set-content add-content ac out-file tee-object tee clear-content",
        "touch": "new-item ni",
        "true": "out-null start-sleep",
    }.items()
    for alias in aliases.split()
}
# A parameter may be cut short. Any that is not here is a switch.
_PARAMETERS = """
    path literalpath filepath destination newname name itemtype type value inputobject pattern uri outfile
    encoding erroraction totalcount tail first last filter include exclude
""".split()


def as_bash(command: str) -> str:
    """Translate a command. A statement that does more than call a program gets an unknown program."""
    pieces: list[str] = []
    statement: list[re.Match[str]] = []
    piped_paths: list[str] = []
    for expression, plainer in _PLAINER.items():
        command = re.sub(expression, plainer, command, flags=re.IGNORECASE)
    for token in _TOKEN.finditer(command):
        if token.lastgroup == "operator":
            if statement:
                pieces += _statement(statement, piped_paths)
                pieces.append(token[0].lstrip("\r"))
            piped_paths = _listed_by(statement) if token[0] == "|" else []
            statement = []
        elif token.lastgroup:
            statement.append(token)
    return " ".join([*pieces, *_statement(statement, piped_paths)])


def _word(text: str) -> str:
    """Translate one word, with its quotes and variables."""
    if text[:2] in ("@'", '@"'):
        return shlex.quote(text[2:-2].strip("\r\n"))
    parts = []
    if home := re.match(r"""(["']?)~(?=[\\/]|\1$)""", text):  # A cmdlet expands it, quoted or not.
        parts.append('"${HOME}"')
        text = home[1] + text[home.end() :]
    for single, double, bare in _QUOTED_OR_BARE.findall(text):
        if single:
            parts.append(_quoted_path(single.replace("''", "'")))
            continue
        for index, piece in enumerate(_VARIABLE.split(double or bare)):
            is_variable = index % 2 == 1
            if is_variable:
                parts.append(f'"${{{piece}}}"')
            else:
                unescaped = re.sub(r'`(.)|"(")', r"\1\2", piece)
                parts.append(_quoted_path(unescaped))
    return "".join(parts) or "''"


def _quoted_path(text: str) -> str:
    """Quote all but the wildcards, since the cmdlets expand those themselves, quoted or not."""
    return re.sub(r"[^*?]+", lambda run: shlex.quote(run[0]), text.replace("\\", "/"))


def _has_other_syntax(tokens: list[re.Match[str]]) -> bool:
    """Tell whether a statement has brackets, braces or anything else that a plain call lacks."""
    return any(token.lastgroup == "other" for token in tokens)


def _listed_by(tokens: list[re.Match[str]]) -> list[str]:
    """Return patterns for the files that a plain `Get-ChildItem` passes down a pipe."""
    words = [token[0] for token in tokens if token.lastgroup != "comma"]
    if _has_other_syntax(tokens) or not words or words[0].lower() not in _LISTINGS:
        return []
    named, operands = _parameters(words[1:])
    if "exclude" in named:
        return []
    places = [*named.get("path", []), *named.get("literalpath", []), *operands[:1]] or ["."]
    names = [*named.get("filter", []), *named.get("include", []), *operands[1:]] or ["*"]
    depth = "**/" if "recurse" in named else ""
    patterns = []
    for place in places:
        if "*" in place:
            patterns.append(posixpath.join(posixpath.dirname(place), depth + posixpath.basename(place)))
        else:
            patterns += [f"{place}/{depth}{name}" for name in names]
            if names == ["*"] and posixpath.splitext(place)[1]:
                patterns.append(place)  # It may be a file, which is then listed itself.
    return patterns


def _statement(tokens: list[re.Match[str]], piped_paths: list[str]) -> Iterator[str]:
    """Yield the Bash words for one statement. `piped_paths` are the files that a listing passes to it."""
    words: list[str] = []
    redirections: list[str] = []
    for previous, token in zip([None, *tokens], tokens, strict=False):
        is_call_operator = not words and token[0] == "&"
        if previous and previous.lastgroup == "redirection" and "&" not in previous[0]:
            target = "/dev/null" if token[0] == "$null" else _word(token[0])
            redirections += [previous[0].lstrip("*"), target]
        elif token.lastgroup == "word" and not is_call_operator:
            words.append(token[0])
    if _has_other_syntax(tokens):
        # It may still print a file, or a variable.
        words = [word for word in words if not re.fullmatch(r"\.[A-Z]\w+", word)]  # A method.
        starts = [index for index, word in enumerate(words) if _PROGRAMS.get(word.lower()) in ("cat", "echo")]
        if starts:
            yield from _command(words[starts[0] :])
            yield ";"
        yield _UNKNOWN
    elif words:
        command = _command(words)
        if command == ["rm -r"]:
            command += piped_paths or [_UNKNOWN]
        elif words[0].lower() in _FILE_READERS:
            command += piped_paths
        yield from command
        yield from redirections


def _command(words: list[str]) -> list[str]:
    """Translate a statement that starts with a variable, a string, a cmdlet or another program."""
    name, *arguments = words
    if variable := _VARIABLE.fullmatch(name):
        return _variable_statement(variable, arguments)
    if not arguments and name[0] in "'\"@":
        return ["echo", _word(name)]
    if name.lower().removesuffix(".exe") == "findstr":
        patterns_and_files = (word for word in arguments if not re.fullmatch(r"/[A-Za-z]+", word))
        return ["grep", *map(_word, patterns_and_files)]
    if program := _PROGRAMS.get(name.lower()):
        return _cmdlet(program, arguments)
    return [_word(re.sub(r"(?i)\.(exe|cmd)$", "", name)), *map(_word, arguments)]


def _variable_statement(variable: re.Match[str], arguments: list[str]) -> list[str]:
    """Translate a bare variable, which prints its value, or the assignment of a string to one."""
    if not arguments:
        return ["echo", _word(variable[0])]
    assigns_string = len(arguments) == 2 and arguments[0] == "=" and arguments[1][0] in "'\""
    if not assigns_string:
        return [_UNKNOWN]
    assignment = f"{variable[1]}={_word(arguments[1])}"
    is_exported = variable[0].lower().startswith("$env:")
    return ["export", assignment] if is_exported else [assignment]


def _cmdlet(program: str, arguments: list[str]) -> list[str]:
    """Translate a cmdlet's arguments into those of the program that stands for it."""
    named, operands = _parameters(arguments)
    if program == "ls" and "recurse" in named:
        program = "ls -R"
    if named.keys() & {"filter", "include", "exclude", "whatif"}:
        return [program, *operands] if program.startswith("ls") else [_UNKNOWN]
    paths = [*named.get("path", []), *named.get("literalpath", []), *named.get("filepath", [])]
    match program:
        case "tee":
            path, *values = [*paths, *operands, *named.get("value", [])] or [_UNKNOWN]
            return ["echo", *values, ">", path] if values else ["tee", path]
        case "touch":
            path = "/".join([*paths, *operands[:1], *named.get("name", [])])
            kind = "".join(named.get("itemtype", named.get("type", []))).lower()
            if kind.startswith("d"):
                return ["mkdir -p", path]
            return ["echo", *named.get("value", []), ">", path]
        case "rename":
            old, new = [*paths, *operands, *named.get("newname", []), _UNKNOWN, _UNKNOWN][:2]
            target = _UNKNOWN if "'" in old else posixpath.join(posixpath.dirname(old), new)
            return ["mv", old, target]
        case "curl":
            outputs = [f"-o {path}" for path in named.get("outfile", [])]
            return ["curl", *named.get("uri", operands), *outputs]
        case "grep":
            return ["grep", *named.get("pattern", []), *operands, *paths]
    return [program, *paths, *operands, *named.get("destination", []), *named.get("inputobject", [])]


def _parameters(arguments: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Return the values of the named parameters, where a switch has none, and the operands."""
    named: dict[str, list[str]] = {}
    operands: list[str] = []
    awaiting_value = ""
    parts = (part for word in arguments for part in re.split(r"(?i)^(-\w*Path):", word) if part)
    for argument in parts:
        if given := re.fullmatch(r"-([A-Za-z]+)", argument):
            spelled = given[1].lower()
            awaiting_value = _full_name(spelled)
            named.setdefault(awaiting_value or spelled, [])
        elif awaiting_value:
            named[awaiting_value].append(_word(argument))
            awaiting_value = ""
        else:
            operands.append(_word(argument))
    return named, operands


def _full_name(start: str) -> str:
    """Return the parameter whose name starts with these two or more letters, or "" for a switch."""
    if len(start) < 2:
        return ""
    return next((name for name in _PARAMETERS if name.startswith(start)), "")
