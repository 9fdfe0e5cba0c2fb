"""Which lines of a private file are public all the same, since a tracked file has them too."""

from collections.abc import Iterator

from dsh_git import git, limits
from dsh_git.patterns import linear
from dsh_git.privacy import passages, text_files
from dsh_git.privacy.checkout import Checkout

_MOST_PUBLIC = 64 * limits.MIB
_MOST_SEARCHED_FOR = 500
_BETWEEN_WORDS = r"(?:[[:punct:]\s]|[\x{2000}-\x{303f}\x{ff01}-\x{ff1f}])*"


def among(texts: set[str], checkout: Checkout, *, is_committed: bool) -> set[str]:
    """Return the texts that a tracked file has too, in HEAD or else as it is now.

    The shortest are also looked for inside lines, in any case and punctuation, as passages are.
    """
    if not texts:
        return set()
    whole_lines = {text.encode(errors="replace"): text for text in texts}
    by_words: dict[tuple[str, ...], set[str]] = {}
    for text in sorted(texts, key=len)[:_MOST_SEARCHED_FOR]:
        by_words.setdefault(tuple(passages.words_of(text)), set()).add(text)
    spellings = (_BETWEEN_WORDS.join(words) for words in reversed(by_words) if words)
    anywhere = linear(f"(?i){'|'.join(spellings)}", utf8=True)
    public = set()
    for data in _tracked_contents(checkout, is_committed=is_committed):
        shared_lines = whole_lines.keys() & map(bytes.strip, data.splitlines())
        public |= {whole_lines[line] for line in shared_lines}
        for spelled in {data[slice(*match.span())] for match in anywhere.finditer(data)}:
            words = passages.words_of(spelled.decode(errors="replace"))
            public |= by_words.get(tuple(words), set())
    return public


def _tracked_contents(checkout: Checkout, *, is_committed: bool) -> Iterator[bytes]:
    """Yield the tracked files as HEAD has them, or else those that have changed since, as they are now."""
    repo = checkout.repo
    has_head = repo.commit_id("HEAD") is not None
    if has_head:
        changed = set(git.split_paths(repo.git("diff-index", "--name-only", "-z", "HEAD")))
    else:
        changed = checkout.tracked
    if is_committed:
        from_git = checkout.private_tracked | changed
        if has_head:
            yield from repo.read_objects(f"HEAD:{name}" for name in from_git if "\n" not in name).values()
        from_disk = checkout.tracked - from_git
    else:
        from_disk = changed - checkout.private_tracked
    room = _MOST_PUBLIC
    for name in sorted(from_disk, key=lambda name: name.count("/")):
        path = repo.root / name
        text = None if path.is_symlink() else text_files.read(str(path))
        data = (text or "").encode(errors="replace")  # A file that we cannot read makes nothing public.
        room -= len(data)
        if room < 0:
            return
        yield data
