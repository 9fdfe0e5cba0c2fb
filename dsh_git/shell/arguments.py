"""A program's options and operands."""

import re

from dsh_git.shell.words import Word

HERE = Word(".", ".")


class Arguments:
    """The words after a program's name, and the directory that their paths start from."""

    def __init__(self, words: list[Word], cwd: Word) -> None:
        self.words = words
        self.cwd = cwd
        self.texts = [word.text for word in words]

    def has(self, *flags: str) -> bool:
        """Tell whether one of these flags is given, alone or with a value after `=`."""
        return any(text.partition("=")[0] in flags for text in self.texts)

    def matching(self, option: str) -> Word | None:
        """Return the value of the option that this pattern spells, whether it follows or is joined by `=`."""
        for word, following in zip(self.words, [*self.words[1:], None], strict=False):
            if re.fullmatch(option, word.text):
                return following
            if re.match(f"(?:{option})=", word.text):
                return Word(*(text.partition("=")[2] for text in word))
        return None

    def after(self, option: str) -> list[Word]:
        """Return all the words that follow the option which this pattern spells."""
        index = next((index for index, text in enumerate(self.texts) if re.fullmatch(option, text)), None)
        return [] if index is None else self.words[index + 1 :]

    def value(self, *options: str) -> Word | None:
        """Return the value of the first of these options that is given."""
        return self.matching("|".join(map(re.escape, options)))

    def path(self, *options: str) -> Word | None:
        """Return an option's value as a path."""
        value = self.value(*options)
        return value.under(self.cwd) if value else None

    def paths(self, *options_with_values: str) -> list[Word]:
        """Return the operands, as paths."""
        found = []
        is_value = False
        have_options_ended = False
        for word in self.words:
            is_option = not have_options_ended and word.text.startswith("-")
            if not is_option and not is_value and word.text:
                found.append(word.under(self.cwd))
            is_value = is_option and word.text in options_with_values
            if word.text == "--":
                have_options_ended = True
        return found
