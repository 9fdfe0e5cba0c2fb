"""The notes that stand in a shared session where something was left out."""

import re

HIDDEN_TURN = "(removed from this session when it was shared)"
INSTRUCTIONS = (
    "[Instructions or skills of this session's author were here. They were left out when it was shared.]"
)

_FILE_START = "(dsh-git left out the contents of "
_FILE_END = ", which Git would not publish)"
_FILE_NOTE = re.compile(f"{re.escape(_FILE_START)}(.*?){re.escape(_FILE_END)}")
_ANY_FILE_NOTE = re.compile(f"({re.escape(_FILE_START)}.*?{re.escape(_FILE_END)})")
_MOST_NAMES = 5

_ATTACHMENT_END = "was here. It was left out when this session was shared.]"
IMAGE = f"[An image {_ATTACHMENT_END}"

# Every note for private text has one of these, and every note for an attachment the last.
PRIVATE_MARKS = (_FILE_START, INSTRUCTIONS)
LEFT_OUT_MARKS = (*PRIVATE_MARKS, _ATTACHMENT_END)
FIXED_WORDS = (*LEFT_OUT_MARKS, _FILE_END, HIDDEN_TURN)


def for_files(names: list[str]) -> str:
    listed = names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], "..."]
    return f"{_FILE_START}{', '.join(listed)}{_FILE_END}"


def files_named_in(text: str) -> set[str]:
    """Return the private files that the notes in a text name."""
    names = {name for listed in _FILE_NOTE.findall(text) for name in listed.split(", ")}
    return names - {"..."}


def split_at_notes(text: str) -> list[str]:
    """Return the text before, between and after the notes for files, with each note in between."""
    return _ANY_FILE_NOTE.split(text) if _FILE_START in text else [text]


def without_repeats(text: str) -> str:
    """Keep one of each run of lines that differ only in their numbers and end in the same note."""
    kept: list[str] = []
    previous = None
    for line in text.split("\n"):
        shape = re.sub(r"[\d ]", "", line) if _FILE_START in line else None
        if shape is None or shape != previous:
            kept.append(line)
        previous = shape
    return "\n".join(kept)


def count_private(text: str) -> int:
    """Count the notes in a text that stand for a private file or for instructions."""
    return sum(text.count(mark) for mark in PRIVATE_MARKS)


def for_upload(name: str) -> str:
    return f"[The uploaded file {name} {_ATTACHMENT_END}"


def for_unsupported(kind: str) -> str:
    return f"[An attachment ({kind}) was here, which this DSH cannot take.]"


def is_for_attachment(text: str) -> bool:
    return text.endswith(_ATTACHMENT_END) or text.startswith("[An attachment (")
