"""Reasons: what happened or why, as a stable code and values, to be worded only when it is shown."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from dsh_git.messages.language import spoken, translations
from dsh_git.terminal import short

_QUOTED = "quoted"
_HINT = ".hint"
_PAGE = ".page"


@cache
def catalogue() -> dict[str, str]:
    """Return the English for each code.

    Its hint is under `<code>.hint`, and its wording on a page under `<code>.page`.
    """
    import tomllib

    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    texts: dict[str, str] = {code + _PAGE: text for code, text in entries.pop("page").items()}
    for code, entry in entries.items():
        if isinstance(entry, str):
            texts[code] = entry
        else:
            texts[code] = entry[0]
            texts[code + _HINT] = entry[1]
    return texts


class Reason:
    """What happened or why, as a code and values. A value may be another reason, or a list of them.

    `str()` words it in the language that is spoken.
    """

    __slots__ = ("code", "place", "values")

    def __init__(self, code: str, /, **values: object) -> None:
        self.code = code
        self.values = values
        self.place: object = None

    def at(self, place: object) -> "Reason":
        """Return the same reason, said of a file, line or ref in place of any earlier one."""
        placed = Reason(self.code, **self.values)
        placed.place = place
        return placed

    @property
    def hint(self) -> "Reason | None":
        return self._variant(_HINT)

    @property
    def on_page(self) -> "Reason | None":
        """Return its wording beside a button, if its own names a command. That stands for its hint too."""
        return self._variant(_PAGE)

    def _variant(self, suffix: str) -> "Reason | None":
        code = self.code + suffix
        return Reason(code, **self.values) if code in catalogue() else None

    @property
    def english(self) -> str:
        return self._word("en")

    def __str__(self) -> str:
        return self._word(spoken(), short)

    def _word(self, language: str, name_session: Callable[[str], str] = str) -> str:
        def word(value: object) -> str:
            if isinstance(value, list):
                return "".join(f"\n  {word(item)}" for item in value)
            return value._word(language, name_session) if isinstance(value, Reason) else str(value)

        translate = translations(language).gettext
        if self.code == _QUOTED:
            quoted = word(self.values.get("text", ""))
            text = translate(quoted) if quoted else ""  # For an empty text, gettext gives its own header.
        else:
            # A stored reason may have a code or lack a value, if another release wrote it.
            values = defaultdict(str, {name: word(value) for name, value in self.values.items()})
            values |= {name: name_session(values[name]) for name in ("session", "copy")}
            template = catalogue().get(self.code)
            text = translate(template).format_map(values) if template else self.code
        return text if self.place is None else f"{word(self.place)}: {text}"

    def to_record(self) -> dict[str, Any]:
        def stored(value: object) -> object:
            return value.to_record() if isinstance(value, Reason) else str(value)

        values = {name: stored(value) for name, value in self.values.items()}
        record: dict[str, Any] = {"code": self.code, "values": values}
        if self.place is not None:
            record["place"] = stored(self.place)
        return record

    @classmethod
    def from_record(cls, record: Any) -> "Reason":
        """Restore a stored reason. A record may also hold one as plain English."""

        def restored(value: Any) -> object:
            return cls.from_record(value) if isinstance(value, dict) else value

        if isinstance(record, str):
            return quote(record)
        values = {name: restored(value) for name, value in record["values"].items()}
        return cls(str(record["code"]), **values).at(restored(record.get("place")))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reason) and self.to_record() == other.to_record()

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"Reason({self.code!r})"


def quote(text: str) -> Reason:
    """Make a reason of words from elsewhere, such as the system's, translated if the catalogue has them."""
    return Reason(_QUOTED, text=text)


def either(choices: Sequence[str]) -> Reason:
    """Word one choice, or two with "or" between them."""
    if len(choices) > 1:
        return Reason("either", first=choices[0], second=choices[1])
    return quote(choices[0])
