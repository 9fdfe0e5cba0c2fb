"""A program's options and operands."""

import re

from dsh_git.shell.words import Word

HERE = Word(".", ".")


class Arguments:
    def __init__(self, words: list[Word], cwd: Word) -> None:
        self.words, self.cwd = words, cwd
        self.texts = [word.text for word in words]

    def has(self, *flags: str) -> bool:
        return any(text.partition("=")[0] in flags for text in self.texts)

    def matching(self, option: str) -> Word | None:
        """The value of the option that this pattern spells, whether it follows or is joined by `=`."""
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
        return self.matching("|".join(map(re.escape, options)))

    def path(self, *options: str) -> Word | None:
        return value.under(self.cwd) if (value := self.value(*options)) else None

    def paths(self, *options_with_values: str) -> list[Word]:
        """The operands, as paths."""
        found, is_value, has_ended = [], False, False
        for word in self.words:
            is_option = not has_ended and word.text.startswith("-")
            if not is_option and not is_value and word.text:
                found.append(word.under(self.cwd))
            is_value, has_ended = (
                is_option and word.text in options_with_values,
                has_ended or word.text == "--",
            )
        return found
