"""The folder that holds exports, and their file names, which can leak a secret too."""

import re
from collections.abc import Container, Iterable
from pathlib import PurePosixPath

from dsh_git.redaction import placeholders, shapes

FOLDER = ".dsh-sessions"
# Git pathspecs for the folder and all that it holds, at any depth and in any letter case.
PATHSPECS = (f":(top,icase,glob)**/{FOLDER}/**", f":(top,icase,glob)**/{FOLDER}")

_SLUG_LENGTH = 40
_NOT_IN_SLUG = re.compile("[^a-z0-9\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_NAME = re.compile(r"(session-)?(.*?)(-[A-Za-z0-9]{8}(?:-\d{1,2})?)?(\.\w{1,5})?", re.DOTALL)
_TOKEN_START = re.compile(
    r"(?:^|-)(?:gh[pousr]|github-pat|glpat|xox[a-z]|sk|npm|hf)-(?:[a-z]+\d*-){0,2}([a-z0-9]{12,})"
)
_PIECE = 8


def slug(text: str) -> str:
    return _NOT_IN_SLUG.sub("-", text.lower()).strip("-")


def _ending(session_id: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", session_id)[-8:] or "x"


def is_for_session(name: str, session_id: str) -> bool:
    """Tell whether `file_name` could have given this name to the session."""
    return bool(re.search(rf"-{_ending(session_id)}(-\d+)?\.json$", name))


def file_name(title: str, session_id: str, taken: Container[str] = ()) -> str:
    """`title` must be redacted. `taken` holds the lower-cased names of other sessions' files."""
    stem = slug(title)[:_SLUG_LENGTH].strip("-") or "untitled"
    stem = f"session-{stem}-{_ending(session_id)}"
    name, copy = f"{stem}.json", 1
    while name.lower() in taken:
        name = f"{stem}-{(copy := copy + 1)}.json"
    return name


def is_plain(name: str) -> bool:
    """Whether a name from a ref, which anyone may have written, can be a file in the folder."""
    return bool(re.fullmatch(r"[^./\\:][^/\\:]*\.json", name, re.IGNORECASE))


def own_words(name: str) -> str:
    """The part of a file name that came from a title."""
    match = _NAME.fullmatch(name)
    return slug(match[2] if match else name)


def leaks(name: str, title: str = "", secrets: Iterable[str] = ()) -> bool:
    """Whether a file name holds part of a secret. Slugs fold case and punctuation, so compare as slugs."""
    words = own_words(name)
    if (token := _TOKEN_START.search(words)) and shapes.looks_random(token[1]):
        return True
    if placeholder := re.search(placeholders.PATTERN, title):
        # The contents were redacted, but the name still goes on where the title has a placeholder.
        lead = slug(title[: placeholder.start()])
        rest = words.removeprefix(lead).strip("-")
        follows_title = words.startswith(lead) and (lead or shapes.is_mixed(rest.partition("-")[0]))
        if follows_title and rest and not "redacted".startswith(rest[:8]):
            return True
    if slug(title).startswith(words):
        return False
    for secret in map(slug, secrets):
        pieces = (secret[start : start + _PIECE] for start in range(max(1, len(secret) - _PIECE + 1)))
        if len(secret) >= 6 and (
            secret in words or any(piece in words and not piece.isalpha() for piece in pieces)
        ):
            return True
    return False


def has_any(name: str, words: Iterable[str]) -> bool:
    """Whether it has one of a slug's words, or ends in the start of one."""
    *whole, last = own_words(name).split("-")
    return any(word in whole or (last and word.startswith(last)) for word in words)


def masked(path: str) -> str:
    """The path without the part of its name that came from a title."""
    name = PurePosixPath(path).name
    match = _NAME.fullmatch(name)
    hidden = f"{match[1]}***{match[3] or ''}" if match and match[1] else "***"
    return f"{path.removesuffix(name)}{hidden}{match[4] or '' if match else ''}"


def _may_hold_a_token(name: str) -> bool:
    words = own_words(name).split("-")
    return leaks(name) or any(
        len(word) >= 10 and shapes.is_mixed(word) and shapes.looks_random(word) for word in words
    )


def cautious(path: str) -> str:
    """A path for messages about a file that could not be scanned: masked where it may hold a token."""
    outside, folder, inside = path.rpartition(f"{FOLDER}/") if FOLDER in path else path.rpartition("/")
    return (
        outside
        + folder
        + "/".join(masked(name) if _may_hold_a_token(name) else name for name in inside.split("/"))
    )
