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
    """The text's root node, or ValueError."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML().compose(text.removeprefix("\ufeff"))
    except YAMLError:
        raise ValueError from None


def _read(home: Path) -> tuple[str, Any]:
    path = path_in(home)
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        rows = _compose(text)
        if rows is not None and rows.id != "sequence" and rows.value:
            raise ValueError
    except ValueError:
        raise DshGitError("patch-file-not-a-list", path=path) from None
    return text, rows if rows is not None and rows.id == "sequence" else None


def _child(node: Any, key: str) -> Any:
    return (
        next((value for name, value in node.value if name.value == key), None)
        if node.id == "mapping"
        else None
    )


def _our_lines(rows: Any) -> range | None:
    for row in rows.value if rows else ():
        inserted = _child(row, "insert")
        for plugin in inserted.value if inserted and inserted.id == "sequence" else ():
            if (name := _child(plugin, "id")) and name.value == "dsh-git":
                first = row if len(inserted.value) == 1 else plugin
                return range(first.start_mark.line, plugin.value[-1][1].end_mark.line + 1)
    return None


def is_mounted(home: Path) -> bool:
    return _our_lines(_read(home)[1]) is not None


def setting(path: Path, plugin: str, key: str) -> tuple[str, str]:
    """The tag and the text of what a patch file last sets for a plugin, or two empty texts."""
    found = "", ""
    with suppress(OSError, ValueError, RecursionError):
        rows = _compose(text) if plugin in (text := path.read_text(encoding="utf-8")) else None
        for row in rows.value if rows is not None and rows.id == "sequence" else ():
            name, config = _child(row, "id"), _child(row, "config")
            value = _child(config, key) if name and config and name.value == plugin else None
            found = (str(value.tag), value.value) if value and value.id == "scalar" else found
    return found


def _write(home: Path, text: str) -> None:
    path = path_in(home).resolve()  # Dotfile managers make it a symlink.
    try:
        _compose(text)
    except ValueError:
        raise DshGitError("patch-file-layout", path=path, row=_ROW) from None
    files.make_directory(path.parent)
    files.write(path, [text.encode()], path.stat().st_mode & 0o777 if path.exists() else 0o600)


def mount(home: Path) -> None:
    text, rows = _read(home)
    if _our_lines(rows) is not None:
        if _EARLIER_CONDITION in text:
            _write(home, text.replace(_EARLIER_CONDITION, _IS_INCOMPLETE))
        return
    indent = 0
    if rows is not None and not rows.value:
        shift = text.startswith("\ufeff")
        text = text[: rows.start_mark.index + shift] + re.sub(
            r"^\r?\n", "", text[rows.end_mark.index + shift :]
        )
    elif rows is not None and rows.flow_style:
        from ruamel.yaml import YAML

        document, stream = YAML().load(text), io.StringIO()
        document.fa.set_block_style()
        YAML().dump(document, stream)
        text = stream.getvalue()
    elif rows is not None:
        indent = rows.start_mark.column
    row = ("\n" if text and not text.endswith("\n") else "") + textwrap.indent(_ROW, " " * indent)
    _write(home, text + (row.replace("\n", "\r\n") if "\r\n" in text else row))


def unmount(home: Path) -> None:
    text, rows = _read(home)
    if (ours := _our_lines(rows)) is None:
        return
    rest = "".join(line for number, line in enumerate(re.split(r"(?<=\n)", text)) if number not in ours)
    remaining = _compose(rest)
    # A file with no list in it stops the host.
    _write(home, rest if remaining is not None and remaining.id == "sequence" else rest + "[]\n")
