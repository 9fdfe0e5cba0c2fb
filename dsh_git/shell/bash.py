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
_OWN_SHELLS = ("subshell", "command_substitution", "process_substitution")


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
    """Return them in order. What cannot be parsed stands as a command whose name is unknown."""
    import tree_sitter
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    data = source[:_LONGEST].encode(errors="surrogateescape" if _is_encodable(source) else "replace")
    if (root := parser.parse(data).root_node).has_error:  # The grammar trips on the plain `$` of `s/a$/b/`.
        root = parser.parse(re.sub(rb"(?<!\\)\$(?=[/,:%])", rb"\\$", data)).root_node
    reader, is_whole = _Reader(Word.literal(cwd)), not root.has_error and len(source) <= _LONGEST
    try:
        reader.visit(root)
    except RecursionError:
        is_whole = False
    return reader.found if is_whole else [*reader.found, SimpleCommand([UNKNOWN], UNKNOWN)]


def _is_encodable(text: str) -> bool:
    return not re.search("[\ud800-\udc7f\udd00-\udfff]", text)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def _destination(node: "Node", ancestors: list["Node"]) -> tuple[bool, bool]:
    """Whether a command's output is piped to another, and whether it then reaches the caller."""
    is_piped, is_shown, end = False, True, node.end_byte
    for parent in reversed(ancestors):
        if parent.type == "pipeline":
            is_piped, end = is_piped or node.end_byte < parent.end_byte, parent.end_byte
        # The grammar hangs the redirection of `a && b > file` on the whole list.
        is_redirected = parent.type == "redirected_statement" and (
            node.type != "list" or node.end_byte == end
        )
        if is_redirected and any(
            re.match(r"[1&]?>(?!&)", _text(child)) for child in parent.named_children[1:]
        ):
            is_shown = False
        is_shown &= parent.type not in ("command_substitution", "process_substitution")
        node = parent
    return is_piped, is_shown


class _Reader:
    """Follows `cd`, assignments and `for` as far as they are literal."""

    def __init__(self, directory: Word) -> None:
        self.found: list[SimpleCommand] = []
        self._directory, self._rounds = directory, 0
        self._variables = dict[str, list[Word]]()
        self._pending_inputs: list[Word] = []
        self._ancestors: list[Node] = []  # A node finds its parent only by a search from the root.

    def visit(self, node: "Node") -> None:
        directory = self._directory
        if node.type == "for_statement":
            return self._loop(node)
        if node.type == "heredoc_redirect" and self.found:
            body = next((child for child in node.children if child.type == "heredoc_body"), None)
            self.found[-1].typed = _text(body).removesuffix("\n")
            self.found[-1].is_piped |= any(child.type == "pipeline" for child in node.children)
        self._visit_below(node, node.children)
        if node.type in _OWN_SHELLS:
            self._directory = directory
        elif node.type == "variable_assignment":
            value = node.child_by_field_name("value")
            self._variables[_text(node.child_by_field_name("name"))] = (
                self._words(value) if value else [Word("", "")]
            )
        elif node.type == "file_redirect":
            self._redirect(node)
        elif node.type in ("command", "declaration_command", "unset_command"):
            self._command(node)
        return None

    def _loop(self, node: "Node") -> None:
        values = [word for value in node.children_by_field_name("value") for word in self._words(value)]
        self._rounds += len(values)
        for value in values if 0 < len(values) <= self._rounds <= _MOST_WORDS else [UNKNOWN]:
            self._variables[_text(node.child_by_field_name("variable"))] = [value]
            self._visit_below(node, node.children_by_field_name("body"))

    def _visit_below(self, node: "Node", children: list["Node"]) -> None:
        self._ancestors.append(node)
        for child in children:
            self.visit(child)
        self._ancestors.pop()

    def _redirect(self, node: "Node") -> None:
        target = node.child_by_field_name("destination")
        operator = next((child.type for child in node.children if not child.is_named), "")
        if target and ">" in operator and not (operator == ">&" and target.type == "number"):
            if not self.found or self.found[-1].directory != self._directory:
                self.found.append(SimpleCommand([], self._directory))
            self.found[-1].outputs += self._words(target)
            self.found[-1].appended += self._words(target) if ">>" in operator else []
        elif target and operator == "<":
            is_before_its_program = node.parent is not None and node.parent.type == "command"
            inputs = (
                self._pending_inputs if is_before_its_program or not self.found else self.found[-1].inputs
            )
            inputs += self._words(target)

    def _command(self, node: "Node") -> None:
        skipped = (
            "file_redirect",
            "herestring_redirect",
            *(("variable_assignment",) * (node.type == "command")),
        )
        words = [word for child in node.children if child.type not in skipped for word in self._words(child)]
        self.found.append(
            SimpleCommand(words, self._directory, _text(node), *_destination(node, self._ancestors))
        )
        self.found[-1].inputs, self._pending_inputs = self._pending_inputs, []
        program, *operands = [word for word in words if not word.text.startswith("-")] or [UNKNOWN]
        if program.text in ("cd", "pushd", "popd"):
            self._directory = operands[0].under(self._directory) if len(operands) == 1 else UNKNOWN
        elif program.text == "read":
            self._variables |= {name.text: [UNKNOWN] for name in operands}

    def _words(self, node: "Node") -> list[Word]:
        words = self._expand(node)
        while (braced := next((word for word in words if _BRACES.search(word.pattern)), None)) and len(
            words
        ) < _MOST_WORDS:
            if node.type not in ("word", "concatenation"):
                break
            words[(index := words.index(braced)) : index + 1] = map(
                Word, _alternatives(braced.text), _alternatives(braced.pattern)
            )
        return words

    def _expand(self, node: "Node") -> list[Word]:
        text = _text(node)
        match node.type:
            case "word" | "$" | "number" | "variable_name" | "export" | "unset" | "=" | "local" | "declare":
                user, slash, rest = text.partition("/")
                if user.startswith("~"):  # Windows' own separator would be read as an escape.
                    text = os.path.expanduser(user).replace(os.sep, "/") + slash + rest
                escaped = re.sub(r"\\(.)", lambda escape: glob.escape(escape[1]), text)
                return [Word(re.sub(r"\\(.)", r"\1", text), escaped)]
            case "raw_string":
                return [Word.literal(text[1:-1])]
            case "string" if not any(child.type != "string_content" for child in node.named_children):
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
                words = [Word(*map("".join, zip(*pieces, strict=True))) for pieces in combined if pieces]
                if sum(len(word.text) for word in words) <= _LONGEST:
                    return words
        return [UNKNOWN]


def _folder(variable: str) -> Word:
    """Return the value of a variable that names one of the person's folders. PowerShell ignores its case."""
    if variable.upper() in ("HOME", "USERPROFILE"):
        return Word.literal(os.path.expanduser("~").replace(os.sep, "/"))
    if variable.upper() in ("APPDATA", "LOCALAPPDATA", "TEMP") and (
        value := os.environ.get(variable.upper())
    ):
        return Word.literal(value.replace(os.sep, "/"))
    return UNKNOWN


_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")


def _alternatives(text: str) -> list[str]:
    braces = _BRACES.search(text)
    return (
        [text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(",")]
        if braces
        else [text]
    )
