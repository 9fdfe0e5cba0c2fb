"""Secrets that this machine holds, which are matched exactly whatever they look like."""

import re
from collections.abc import Iterable, Iterator

from dsh_git.redaction import names, shapes, values
from dsh_git.redaction.names import Sensitivity

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+|set[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*[=:][ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|`([^`]*+)`|([^\r\n]*))""",
    re.MULTILINE,
)


def dotenv_variables(text: str) -> Iterator[tuple[str, str]]:
    """Yield every assignment, with each reading that some dotenv dialect would give it."""
    text = re.sub(r"\r\n?", "\n", text)
    for name, double_quoted, single_quoted, backticked, bare in _ASSIGNMENT.findall(text):
        quoted = single_quoted or backticked or double_quoted
        yield name, quoted or re.split(r"\s#", bare)[0].strip()
        if "\\" in double_quoted:
            yield name, re.sub(r"\\(.)", lambda escape: {"n": "\n"}.get(escape[1], escape[1]), double_quoted)


def _is_template(value: str) -> bool:
    """Tell whether a value is what .env.example left behind, or a path or reference.

    With digits in it, odd spelling is no excuse.
    """
    is_made_up = re.search(r"\d\d", value) and not re.search(r"^[/~.$<]|://|^\w:\\|0{6}|123456", value)
    return shapes.is_stand_in(value) and not is_made_up


def secret_values(variables: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the values that their variable's name marks as secret, and the password of each URL."""
    for name, value in variables:
        sensitivity = names.sensitivity(name)
        if sensitivity is Sensitivity.RANDOM:
            if values.is_secret(value, sensitivity):
                yield value
        elif sensitivity:
            shortest = 6 if value.isalpha() or value.isdigit() else 4
            if len(value) >= shortest and not _is_template(value) and "\n" not in value:
                yield value
        if login := re.match(r"[\w+.:-]+://[^\s:/]*:(\S{6,})@[^@]*$", value):
            if not shapes.is_stand_in(login[1]):
                yield login[1]
