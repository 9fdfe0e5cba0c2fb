"""What a shell command says that it does. It is only ever parsed, never run."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 256 * 1024


@dataclass(frozen=True)
class SimpleCommand:
    words: list[str]
    output: str | None


def _word(node: "Node") -> str:
    text = os.fsdecode(node.text or b"")
    try:
        return "".join(shlex.split(text))
    except ValueError:
        return text


def _output(node: "Node") -> str | None:
    parent = node.parent
    while parent and parent.type == "list" and parent.end_byte == node.end_byte:
        parent = parent.parent  # The grammar hangs a last command's redirection on the whole list.
    for redirect in parent.children if parent and parent.type == "redirected_statement" else ():
        target = redirect.child_by_field_name("destination")
        if target and (redirect.text or b"").startswith((b">", b"1>")):
            return _word(target)
    return None


def commands(source: str) -> Iterator[SimpleCommand]:
    import tree_sitter
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    waiting = [parser.parse(source[:_LONGEST].encode(errors="replace")).root_node]
    while waiting:
        node = waiting.pop()
        if node.type == "command":
            words = [_word(child) for child in node.children if child.type != "variable_assignment"]
            yield SimpleCommand(words, _output(node))
        elif node.type in ("declaration_command", "unset_command"):
            yield SimpleCommand([_word(child) for child in node.children], None)
        waiting += reversed(node.children)
