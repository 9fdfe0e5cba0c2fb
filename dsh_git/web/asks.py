"""What a button asked for, and what the person has since chosen on its plan."""

import os
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from werkzeug.datastructures import MultiDict

_CHOICE = "choose-"


def unquoted(path: str) -> str:
    """A form cannot carry every byte that a file name can."""
    return os.fsdecode(unquote_to_bytes(path))


@dataclass(frozen=True)
class Ask:
    """A choice that is left as the plan first had it is empty, and so is not among the `choices`."""

    fields: dict[str, list[str]]
    choices: dict[str, str]

    @classmethod
    def of(cls, form: MultiDict[str, str]) -> "Ask":
        fields = {name: values for name, values in form.lists() if not name.startswith(_CHOICE)}
        chosen = ((name, value) for name, value in form.items() if name.startswith(_CHOICE) and value)
        return cls(fields, {name.removeprefix(_CHOICE): value for name, value in chosen})

    def all(self, name: str) -> list[str]:
        return self.fields.get(name, [])

    def one(self, name: str) -> str:
        return "".join(self.all(name)[:1])

    @property
    def turns(self) -> tuple[int, ...]:
        return tuple(int(turn) for turn in self.all("turn") if turn.isdecimal() and len(turn) < 10)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(map(unquoted, self.all("path")))

    def _by_path(self, question: str, name: str) -> dict[str, str]:
        """These choices are named `<question> <quoted session> <quoted path>`."""
        named = ((key.split(" "), value) for key, value in self.choices.items())
        return {
            unquoted(words[2]): value
            for words, value in named
            if len(words) == 3 and (words[0], unquoted(words[1])) == (question, name)
        }

    def answers(self, name: str) -> dict[str, bool]:
        return {path: value == "undo" for path, value in self._by_path("uncertain", name).items()}

    def forced(self, name: str) -> set[str]:
        return {path for path, value in self._by_path("conflict", name).items() if value == "overwrite"}

    def kept(self, name: str) -> set[str]:
        return {path for path, value in self._by_path("conflict", name).items() if value == "keep"}

    def again(self, name: str) -> list[tuple[str, str]]:
        """The fields that ask for the same once more, for one of its items. Each file is chosen afresh."""
        kept = ("action", "turn", "path", "copy", "app", "hide")
        fields = [(field, value) for field in kept for value in self.all(field)]
        fields += [(_CHOICE + key, value) for key, value in self.choices.items() if " " not in key]
        return [*fields, ("export" if "export" in self.fields else "session", name)]
