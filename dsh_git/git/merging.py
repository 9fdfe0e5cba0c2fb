"""Three-way merges and patches of raw bytes."""

import tempfile
from pathlib import Path


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def merge(base: bytes, ours: bytes, theirs: bytes, scratch: Path) -> bytes | None:
    """Both sides' edits to `base`, or None if they overlap. `scratch` must be a private directory."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    if any(map(is_binary, (base, ours, theirs))):
        return None
    import pygit2

    # merge_file_from_index would cut its result at a NUL and raise on Latin-1. merge_trees does not.
    with tempfile.TemporaryDirectory(prefix="merge-", dir=scratch) as directory:
        library = pygit2.init_repository(directory, bare=True)
        # A merge driver from the user's own attributes could hide an overlap.
        Path(directory, "info").mkdir(exist_ok=True)
        Path(directory, "info", "attributes").write_text("* merge\n")
        trees = []
        for data in (base, ours, theirs):
            builder = library.TreeBuilder()
            builder.insert("file", library.create_blob(data), pygit2.enums.FileMode.BLOB)
            trees.append(builder.write())
        index = library.merge_trees(trees[0], trees[1], trees[2])
        merged = None if index.conflicts else library[index["file"].id].read_raw()
        del index, builder
        library.free()
    return merged


def hunks(before: bytes, after: bytes) -> bytes:
    """The hunks of a unified diff between two texts, without its file header."""
    if before == after:
        return b""
    import pygit2

    patch = pygit2.Patch.create_from(before, after, flag=pygit2.enums.DiffOption.FORCE_TEXT).data
    return patch[patch.index(b"\n@@ ") + 1 :]
