"""Mounting our plugin in `$DSH_HOME/cordis.patch.yml`.

The YAML parser only locates things. The edit is made on the text, so that the user's rows, comments
and `!!js` tags stay byte for byte.
"""

import io
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from dsh_git import files
from dsh_git.errors import DshGitError

# A missing plugin file would stop the host, so the row turns itself off.
_IS_INCOMPLETE = (
    "!['plugin.mjs', 'client.js'].every((file) => "
    "process.getBuiltinModule('node:fs').existsSync(dshHomePath('dsh-git', file)))"
)
_EARLIER_CONDITION = "!process.getBuiltinModule('node:fs').existsSync(dshHomePath('dsh-git', 'plugin.mjs'))"
_ROW = f"""\
- insert:
    - id: dsh-git
      name: ./dsh-git/plugin.mjs
      disabled: !!js "{_IS_INCOMPLETE}"
"""


def path_in(home: Path) -> Path:
    return home / "cordis.patch.yml"


def _compose(text: str) -> Any:
    """Return the text's root node, or raise ValueError."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML().compose(text.removeprefix("\ufeff"))
    except YAMLError:
        raise ValueError from None


def _is_list(node: Any) -> bool:
    return node is not None and node.id == "sequence"


def _items(node: Any) -> list[Any]:
    """Return the nodes in a list. Anything else has none."""
    return node.value if _is_list(node) else []


def _read(home: Path) -> tuple[str, Any]:
    """Return the file's text and the node of its list of rows, which is None if the file holds nothing."""
    path = path_in(home)
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        root = _compose(text)
    except ValueError:
        raise DshGitError("patch-file-not-a-list", path=path) from None
    if _is_list(root):
        return text, root
    if root is not None and root.value:
        raise DshGitError("patch-file-not-a-list", path=path)
    return text, None


def _child(node: Any, key: str) -> Any:
    """Return the node under a key of a mapping, or None."""
    if node.id != "mapping":
        return None
    return next((value for name, value in node.value if name.value == key), None)


def _has_id(node: Any, plugin: str) -> bool:
    name = _child(node, "id")
    return name is not None and name.value == plugin


def _our_lines(rows: Any) -> range | None:
    """Return the lines that mount our plugin. They are a whole row's, unless that inserts others too."""
    for row in _items(rows):
        inserted = _items(_child(row, "insert"))
        for plugin in inserted:
            if _has_id(plugin, "dsh-git"):
                first = row if len(inserted) == 1 else plugin
                _, last_value = plugin.value[-1]
                return range(first.start_mark.line, last_value.end_mark.line + 1)
    return None


def is_mounted(home: Path) -> bool:
    _, rows = _read(home)
    return _our_lines(rows) is not None


def setting(path: Path, plugin: str, key: str) -> tuple[str, str]:
    """Return the tag and the text of what a patch file last sets for a plugin, or two empty texts."""
    found = "", ""
    with suppress(OSError, ValueError, RecursionError):
        text = path.read_text(encoding="utf-8")
        if plugin not in text:
            return found
        for row in _items(_compose(text)):
            config = _child(row, "config")
            if config is None or not _has_id(row, plugin):
                continue
            value = _child(config, key)
            if value is not None and value.id == "scalar":
                found = str(value.tag), value.value
    return found


def _write(home: Path, text: str) -> None:
    """Replace the file, unless our edit has left its text unreadable."""
    path = path_in(home).resolve()  # Dotfile managers make it a symlink.
    try:
        _compose(text)
    except ValueError:
        raise DshGitError("patch-file-layout", path=path, row=_ROW) from None
    files.make_directory(path.parent)
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
    files.write(path, [text.encode()], mode)


def mount(home: Path) -> None:
    """Add our row to the file, or bring an earlier release's row up to date."""
    text, rows = _read(home)
    if _our_lines(rows) is not None:
        if _EARLIER_CONDITION in text:
            _write(home, text.replace(_EARLIER_CONDITION, _IS_INCOMPLETE))
        return
    indent = 0
    if rows is not None:
        if not rows.value:
            text = _without_empty_list(text, rows)
        elif rows.flow_style:
            text = _in_block_style(text)
        else:
            indent = rows.start_mark.column
    row = textwrap.indent(_ROW, " " * indent)
    if text and not text.endswith("\n"):
        row = "\n" + row
    if "\r\n" in text:
        row = row.replace("\n", "\r\n")
    _write(home, text + row)


def _without_empty_list(text: str, rows: Any) -> str:
    """Take out the `[]`, and the line end after it."""
    shift = 1 if text.startswith("\ufeff") else 0  # The parser was not given the byte order mark.
    before = text[: rows.start_mark.index + shift]
    after = text[rows.end_mark.index + shift :]
    return before + re.sub(r"^\r?\n", "", after)


def _in_block_style(text: str) -> str:
    """Rewrite a list in brackets, so that a row can follow it."""
    from ruamel.yaml import YAML

    document = YAML().load(text)
    document.fa.set_block_style()
    stream = io.StringIO()
    YAML().dump(document, stream)
    return stream.getvalue()


def unmount(home: Path) -> None:
    text, rows = _read(home)
    ours = _our_lines(rows)
    if ours is None:
        return
    lines = re.split(r"(?<=\n)", text)
    rest = "".join(line for number, line in enumerate(lines) if number not in ours)
    if not _is_list(_compose(rest)):
        rest += "[]\n"  # A file with no list in it stops the host.
    _write(home, rest)
