"""Matching a worktree's paths against wildcards, for the policy's `exclude` and for commands alike."""

from fnmatch import fnmatchcase

from dsh_git import files


def matches(pattern: str, path: str, *, or_above: bool = False, star_spans_folders: bool = False) -> bool:
    """Tell whether a pattern matches a path or, with `or_above`, one of the folders that hold it."""
    places = [*files.parents(path), path] if or_above else [path]
    if not star_spans_folders:
        places = [place for place in places if place.count("/") == pattern.count("/")]
    return any(fnmatchcase(place, pattern) for place in places)
