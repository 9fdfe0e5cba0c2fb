"""One word of a command, as far as it can be known without running it."""

import glob
import os
from typing import NamedTuple

_UNKNOWN = "\0"


class Word(NamedTuple):
    """A word's text, and its `pattern`: that text as a glob, with quoted wildcards escaped."""

    text: str
    pattern: str

    @classmethod
    def literal(cls, text: str) -> "Word":
        return cls(text, glob.escape(text))

    @property
    def is_known(self) -> bool:
        """Tell whether it depends on nothing that only running the command would tell."""
        return _UNKNOWN not in self.text

    def under(self, directory: "Word") -> "Word":
        """Return it as a path that starts from this directory, unless it is absolute."""
        return Word(os.path.join(directory.text, self.text), os.path.join(directory.pattern, self.pattern))


UNKNOWN = Word(_UNKNOWN, _UNKNOWN)
