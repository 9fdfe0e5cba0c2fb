"""Session text in Markdown. It cannot load an image, mention anyone or run a forge's quick action."""

import re

from dsh_git.terminal import one_line

_PLAIN = re.compile(r"""(?:[^\W_]|[ ,.'":;/()?+%=-]|[，。、：；（）？！“”])*""")
_ACTIVE = re.compile(r"://|www\.|:[\w+-]+:|mailto:|\b[A-Z]{2,}-\d")  # Links, emoji and trackers' keys.


def _ticks(words: str, least: int) -> str:
    """Return a run of backticks that is longer than any in these words."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])


def inline(words: str) -> str:
    """Return words as code, on one line."""
    line = one_line(words)
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def as_typed(words: str) -> str:
    """Return words for the middle of a line: as they are, or as code if a forge could act on them."""
    return words if _PLAIN.fullmatch(words) and not _ACTIVE.search(words) else inline(words)


def fenced(words: str, language: str = "text") -> str:
    """Return words as a block of code.

    A quick action starts its line. The indent prevents that, and Markdown takes it off again.
    """
    fence = _ticks(words, 3)
    lines = [fence + language, *re.split(r"\r\n?|\n", words.rstrip()), fence]
    indent = " " if any(line.startswith("/") for line in lines) else ""
    return "\n".join(indent + line for line in lines)


def folded(summary: str, body: str) -> str:
    """Return a body that opens on a click. `summary` is not escaped, so it must be words of ours."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
