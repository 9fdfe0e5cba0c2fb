"""The folder that holds exports, and their file names, which can leak a secret too."""

import re
from collections.abc import Container, Iterable
from pathlib import PurePosixPath

from dsh_git import platforms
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
    """Return a free name for a session's file.

    `title` must be redacted. `taken` holds the lower-cased names of other sessions' files.
    """
    stem = slug(title)[:_SLUG_LENGTH].strip("-") or "untitled"
    stem = f"session-{stem}-{_ending(session_id)}"
    name = f"{stem}.json"
    number = 1
    while name.lower() in taken:
        number += 1
        name = f"{stem}-{number}.json"
    return name


def is_plain(name: str) -> bool:
    """Tell whether a name from a ref, which anyone may have written, can be a file in the folder."""
    is_json_file = bool(re.fullmatch(r"[^./\\:][^/\\:]*\.json", name, re.IGNORECASE))
    return is_json_file and not platforms.leads_elsewhere(name)


def own_words(name: str) -> str:
    """Return the part of a file name that came from a title."""
    match = _NAME.fullmatch(name)
    return slug(match[2] if match else name)


def leaks(name: str, title: str = "", secrets: Iterable[str] = ()) -> bool:
    """Tell whether a file name holds part of a secret. They are compared as slugs, which fold much."""
    words = own_words(name)
    token = _TOKEN_START.search(words)
    if token and shapes.looks_random(token[1]):
        return True
    if _goes_past_placeholder(words, title):
        return True
    if slug(title).startswith(words):
        return False
    return any(_has_piece_of(slug(secret), words) for secret in secrets)


def _goes_past_placeholder(words: str, title: str) -> bool:
    """Tell whether a name still goes on where the redacted title has a placeholder."""
    placeholder = re.search(placeholders.PATTERN, title)
    if not placeholder:
        return False
    lead = slug(title[: placeholder.start()])
    rest = words.removeprefix(lead).strip("-")
    follows_title = words.startswith(lead) and (lead or shapes.is_mixed(rest.partition("-")[0]))
    return bool(follows_title and rest and not "redacted".startswith(rest[:8]))


def _has_piece_of(secret: str, words: str) -> bool:
    if len(secret) < 6:
        return False
    pieces = (secret[start : start + _PIECE] for start in range(max(1, len(secret) - _PIECE + 1)))
    return secret in words or any(piece in words and not piece.isalpha() for piece in pieces)


def has_any(name: str, words: Iterable[str]) -> bool:
    """Tell whether a name has one of a slug's words, or ends in the start of one."""
    *whole, last = own_words(name).split("-")
    return any(word in whole or (last and word.startswith(last)) for word in words)


def masked(path: str) -> str:
    """Return the path without the part of its name that came from a title."""
    name = PurePosixPath(path).name
    folder = path.removesuffix(name)
    match = _NAME.fullmatch(name)
    if not match:
        return f"{folder}***"
    prefix, _, ending, extension = match.groups("")
    hidden = f"{prefix}***{ending}" if prefix else "***"
    return f"{folder}{hidden}{extension}"


def _may_hold_a_token(name: str) -> bool:
    words = own_words(name).split("-")
    return leaks(name) or any(
        len(word) >= 10 and shapes.is_mixed(word) and shapes.looks_random(word) for word in words
    )


def cautious(path: str) -> str:
    """Return a path for messages about a file that was not scanned, masked where it may hold a token."""
    outside, separator, inside = path.rpartition(f"{FOLDER}/" if FOLDER in path else "/")
    names = (masked(name) if _may_hold_a_token(name) else name for name in inside.split("/"))
    return outside + separator + "/".join(names)
