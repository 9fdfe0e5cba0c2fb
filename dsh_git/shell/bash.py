"""Parsing Bash into its simple commands."""

import glob
import itertools
import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dsh_git.shell.words import UNKNOWN, Word

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 256 * 1024
_MOST_WORDS = 1000  # That one word may expand to, and that all loops may go through.
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_OWN_SHELLS = ("subshell", *_SUBSTITUTIONS)
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")


@dataclass
class SimpleCommand:
    """One command as it is typed, wrappers and all. `shell.Command` says what the fields hold."""

    words: list[Word]
    directory: Word
    source: str = ""
    is_piped: bool = False
    is_shown: bool = True  # Otherwise its output goes to a file, or into a substitution.
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    appended: list[Word] = field(default_factory=list)
    typed: str = ""


def simple_commands(source: str, cwd: str) -> list[SimpleCommand]:
    """Return a script's commands in order. What cannot be parsed stands as one whose name is unknown."""
    root = _parse(source)
    is_whole = not root.has_error and len(source) <= _LONGEST
    reader = _Reader(Word.literal(cwd))
    try:
        reader.visit(root)
    except RecursionError:
        is_whole = False
    if is_whole:
        return reader.found
    return [*reader.found, SimpleCommand(words=[UNKNOWN], directory=UNKNOWN)]


def _parse(source: str) -> "Node":
    import tree_sitter
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    data = source[:_LONGEST].encode(errors="surrogateescape" if _is_encodable(source) else "replace")
    root = parser.parse(data).root_node
    if root.has_error:  # The grammar trips on the plain `$` of `s/a$/b/`.
        escaped = re.sub(rb"(?<!\\)\$(?=[/,:%])", rb"\\$", data)
        root = parser.parse(escaped).root_node
    return root


def _is_encodable(text: str) -> bool:
    """Tell whether each lone surrogate in a text stands for a byte."""
    return not re.search("[\ud800-\udc7f\udd00-\udfff]", text)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def _destination(node: "Node", ancestors: list["Node"]) -> tuple[bool, bool]:
    """Tell whether a command's output is piped to another, and whether it then reaches the caller."""
    is_piped = False
    is_shown = True
    end = node.end_byte
    for parent in reversed(ancestors):
        if parent.type == "pipeline":
            is_piped |= node.end_byte < parent.end_byte
            end = parent.end_byte
        elif parent.type == "redirected_statement":
            # The grammar hangs the redirection of `a && b > file` on the whole list.
            is_redirected = node.type != "list" or node.end_byte == end
            if is_redirected and _sends_output_to_file(parent):
                is_shown = False
        elif parent.type in _SUBSTITUTIONS:
            is_shown = False
        node = parent
    return is_piped, is_shown


def _sends_output_to_file(statement: "Node") -> bool:
    redirections = statement.named_children[1:]
    return any(re.match(r"[1&]?>(?!&)", _text(redirection)) for redirection in redirections)


class _Reader:
    """A walk of the syntax tree, which follows `cd`, assignments and `for` as far as they are literal."""

    def __init__(self, directory: Word) -> None:
        self.found: list[SimpleCommand] = []
        self._directory = directory
        self._rounds = 0  # Of all loops so far.
        self._variables: dict[str, list[Word]] = {}
        self._pending_inputs: list[Word] = []
        self._ancestors: list[Node] = []  # A node finds its parent only by a search from the root.

    def visit(self, node: "Node") -> None:
        """Add the commands at and below a node to `found`."""
        if node.type == "for_statement":
            self._loop(node)
            return
        directory = self._directory
        if node.type == "heredoc_redirect" and self.found:
            body = next((child for child in node.children if child.type == "heredoc_body"), None)
            self.found[-1].typed = _text(body).removesuffix("\n")
            self.found[-1].is_piped |= any(child.type == "pipeline" for child in node.children)
        self._visit_below(node, node.children)
        if node.type in _OWN_SHELLS:
            self._directory = directory
        elif node.type == "variable_assignment":
            name = _text(node.child_by_field_name("name"))
            value = node.child_by_field_name("value")
            self._variables[name] = self._words(value) if value else [Word("", "")]
        elif node.type == "file_redirect":
            self._redirect(node)
        elif node.type in ("command", "declaration_command", "unset_command"):
            self._command(node)

    def _loop(self, node: "Node") -> None:
        """Visit a loop's body once for each value, or once in all if there are none or too many."""
        values = [word for value in node.children_by_field_name("value") for word in self._words(value)]
        self._rounds += len(values)
        if not values or self._rounds > _MOST_WORDS:
            values = [UNKNOWN]
        for value in values:
            self._variables[_text(node.child_by_field_name("variable"))] = [value]
            self._visit_below(node, node.children_by_field_name("body"))

    def _visit_below(self, node: "Node", children: list["Node"]) -> None:
        self._ancestors.append(node)
        for child in children:
            self.visit(child)
        self._ancestors.pop()

    def _redirect(self, node: "Node") -> None:
        """Add a redirection's file to the inputs or outputs of its command."""
        target = node.child_by_field_name("destination")
        if not target:
            return
        operator = next((child.type for child in node.children if not child.is_named), "")
        is_to_descriptor = operator == ">&" and target.type == "number"
        if ">" in operator and not is_to_descriptor:
            if not self.found or self.found[-1].directory != self._directory:
                self.found.append(SimpleCommand(words=[], directory=self._directory))
            self.found[-1].outputs += self._words(target)
            if ">>" in operator:
                self.found[-1].appended += self._words(target)
        elif operator == "<":
            is_before_its_program = node.parent is not None and node.parent.type == "command"
            if is_before_its_program or not self.found:
                self._pending_inputs += self._words(target)
            else:
                self.found[-1].inputs += self._words(target)

    def _command(self, node: "Node") -> None:
        """Add a command to `found`, and follow what it does to the directory and the variables."""
        skipped = ["file_redirect", "herestring_redirect"]
        if node.type == "command":  # In a declaration, the assignments are the operands.
            skipped.append("variable_assignment")
        words = [word for child in node.children if child.type not in skipped for word in self._words(child)]
        is_piped, is_shown = _destination(node, self._ancestors)
        self.found.append(
            SimpleCommand(
                words=words,
                directory=self._directory,
                source=_text(node),
                is_piped=is_piped,
                is_shown=is_shown,
                inputs=self._pending_inputs,
            )
        )
        self._pending_inputs = []
        program, *operands = [word for word in words if not word.text.startswith("-")] or [UNKNOWN]
        if program.text in ("cd", "pushd", "popd"):
            self._directory = operands[0].under(self._directory) if len(operands) == 1 else UNKNOWN
        elif program.text == "read":
            self._variables |= {name.text: [UNKNOWN] for name in operands}

    def _words(self, node: "Node") -> list[Word]:
        """Return the words that a node expands to, with one for each choice in `{a,b}`."""
        words = self._expand(node)
        if node.type not in ("word", "concatenation"):
            return words
        while len(words) < _MOST_WORDS:
            braced = next((word for word in words if _BRACES.search(word.pattern)), None)
            if braced is None:
                break
            index = words.index(braced)
            words[index : index + 1] = map(Word, _alternatives(braced.text), _alternatives(braced.pattern))
        return words

    def _expand(self, node: "Node") -> list[Word]:
        """Return the words that a node stands for, once quotes and variables are resolved."""
        text = _text(node)
        match node.type:
            case "word" | "$" | "number" | "variable_name" | "export" | "unset" | "=" | "local" | "declare":
                return [_unquoted_word(text)]
            case "raw_string":
                return [Word.literal(text[1:-1])]
            case "string" if all(child.type == "string_content" for child in node.named_children):
                return [Word.literal(re.sub(r'\\([$`"\\])', r"\1", text[1:-1]))]
            case "string_content":
                return [Word.literal(re.sub(r'\\([$`"\\])', r"\1", text))]
            case "simple_expansion" | "expansion":
                name = text.lstrip(" $").removeprefix("{").removesuffix("}")
                values = [self._directory] if name == "PWD" else self._variables.get(name, [_folder(name)])
                if node.parent and node.parent.type in ("string", "variable_assignment"):
                    return values
                return [Word(part, part) for value in values for part in value.text.split()]  # Unquoted.
            case "string" | "concatenation" | "command_name" | "variable_assignment":
                parts = [self._expand(child) for child in node.children if child.type != '"']
                combined = itertools.islice(itertools.product(*parts), _MOST_WORDS)
                words = [_joined(pieces) for pieces in combined if pieces]
                if sum(len(word.text) for word in words) <= _LONGEST:
                    return words
        return [UNKNOWN]


def _joined(pieces: tuple[Word, ...]) -> Word:
    texts, patterns = zip(*pieces, strict=True)
    return Word("".join(texts), "".join(patterns))


def _unquoted_word(text: str) -> Word:
    """Return a word with its `~` and its backslashes resolved."""
    user, slash, rest = text.partition("/")
    if user.startswith("~"):  # Windows' own separator would be read as an escape.
        text = os.path.expanduser(user).replace(os.sep, "/") + slash + rest
    pattern = re.sub(r"\\(.)", lambda escape: glob.escape(escape[1]), text)
    return Word(re.sub(r"\\(.)", r"\1", text), pattern)


def _folder(variable: str) -> Word:
    """Return the value of a variable that names one of the person's folders. PowerShell ignores its case."""
    name = variable.upper()
    if name in ("HOME", "USERPROFILE"):
        return Word.literal(os.path.expanduser("~").replace(os.sep, "/"))
    if name in ("APPDATA", "LOCALAPPDATA", "TEMP") and os.environ.get(name):
        return Word.literal(os.environ[name].replace(os.sep, "/"))
    return UNKNOWN


def _alternatives(text: str) -> list[str]:
    """Return a text once for each choice in its first `{a,b}`."""
    braces = _BRACES.search(text)
    if not braces:
        return [text]
    return [text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(",")]
