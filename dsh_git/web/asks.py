"""What a button asked for, and what the person has since chosen on its plan."""

import os
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from werkzeug.datastructures import MultiDict

_CHOICE = "choose-"


def unquoted(path: str) -> str:
    """Return the path that the filter `quoted` encoded. A form cannot carry every byte that a name can."""
    return os.fsdecode(unquote_to_bytes(path))


@dataclass(frozen=True)
class Ask:
    """A form's `fields`, which say what to do, and its `choices`, which say how.

    A choice that is left as the plan first had it is empty, and so is not among the `choices`.
    """

    fields: dict[str, list[str]]
    choices: dict[str, str]

    @classmethod
    def of(cls, form: MultiDict[str, str]) -> "Ask":
        fields = {name: values for name, values in form.lists() if not name.startswith(_CHOICE)}
        chosen = ((name, value) for name, value in form.items() if name.startswith(_CHOICE) and value)
        choices = {name.removeprefix(_CHOICE): value for name, value in chosen}
        return cls(fields=fields, choices=choices)

    def all(self, name: str) -> list[str]:
        """Return every value of a field."""
        return self.fields.get(name, [])

    def one(self, name: str) -> str:
        """Return a field's first value, which is empty if it has none."""
        values = self.all(name)
        return values[0] if values else ""

    @property
    def turns(self) -> tuple[int, ...]:
        return tuple(int(turn) for turn in self.all("turn") if turn.isdecimal() and len(turn) < 10)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(map(unquoted, self.all("path")))

    def _by_path(self, question: str, name: str) -> dict[str, str]:
        """Return what was chosen for each of a session's paths, on one question.

        These choices are named `<question> <quoted session> <quoted path>`.
        """
        chosen = {}
        for key, value in self.choices.items():
            words = key.split(" ")
            if len(words) != 3:
                continue
            asked, session, path = words
            if asked == question and unquoted(session) == name:
                chosen[unquoted(path)] = value
        return chosen

    def answers(self, name: str) -> dict[str, bool]:
        """Return whether each uncertain change that the person has judged is this session's."""
        return {path: value == "undo" for path, value in self._by_path("uncertain", name).items()}

    def forced(self, name: str) -> set[str]:
        """Return the paths of this session's conflicts that the person has chosen to overwrite."""
        return {path for path, value in self._by_path("conflict", name).items() if value == "overwrite"}

    def kept(self, name: str) -> set[str]:
        """Return the paths of this session's conflicts that the person has chosen to keep."""
        return {path for path, value in self._by_path("conflict", name).items() if value == "keep"}

    def again(self, name: str) -> list[tuple[str, str]]:
        """Return the fields that ask for the same once more, for one item. Each file is chosen afresh."""
        kept = ("action", "turn", "path", "copy", "app", "hide")
        fields = [(field, value) for field in kept for value in self.all(field)]
        fields += [(_CHOICE + key, value) for key, value in self.choices.items() if " " not in key]
        name_field = "export" if "export" in self.fields else "session"
        return [*fields, (name_field, name)]
