"""Columns under a secret-like heading: CSV, Markdown, JSON, a database client's output and SQL's INSERT."""

import re
from collections.abc import Iterator

from dsh_git.redaction import names, strength, values
from dsh_git.redaction.hits import Hit, Rule, decode
from dsh_git.redaction.names import Sensitivity

_LONGEST_HEADER = 1000
_SEPARATORS = (rb"\||\xe2\x94[\x82\x83]", rb"\t", rb",", rb";", rb" {2,}")
_LINE = re.compile(rb"([^\n]{0,8192})(?:\n|\Z)")
_HEADING = re.compile(r"[*#`]*\w[\w #()/*.-]{0,40}|#")
_ACCOUNT = re.compile(
    r"(?i)\W*((\w+[ _])?(user|login|account|e?-?mail)([ _]?(name|id))?"
    r"|id|name|账号|账户|用户|用户名)\W*".encode()
)
_RULE_LINE = re.compile(rb"(?:[-+=:| \r]|\xe2[\x94\x95].)+", re.DOTALL)
_INSERT = re.compile(rb"(?i)[^()\n]{1,100}\(([^()]{1,1000})\)\s*VALUES\s*")
_COPY = re.compile(rb"\S{1,100} \(([^()]{1,1000})\) FROM stdin;\r?\n")
_COPIED_ROW = re.compile(rb"([^\r\n]{0,8192})\r?(?:\n|\Z)")
_SQL_VALUE = re.compile(
    rb"""\s*(?:'((?:[^'\\]|''|\\.){0,4096}+)'|(?:[^,()']|\([^()]{0,200}\)){0,400}+)\s*([,)])"""
)
_JSON_STRING = rb'"((?:[^"\\]|\\.){0,4096}+)"'
_JSON_TABLE = re.compile(rb'([^\[\]]{1,4000}+)\][^\[\]]{0,400}"(?:rows|data|values)"\s*:\s*\[')
_JSON_CELL = re.compile(rb'\s*+(?:%b|[^,"\[\]{]{1,40}+)\s*+([,\]])' % _JSON_STRING)

_LOGGED_ROW = re.compile(rb"[^\n]{0,300}?<== +Row: ")
_LOGGED_CELL = re.compile(rb"(?!\Z)(.*?)(?:, |\r?\Z)")
_LOGGED_STATEMENT = re.compile(rb"([^\n]{1,4000})\n[^\n]{0,300}?==> Parameters: ")
_LOGGED_PARAMETER = re.compile(rb"(null|.*?)(?:\([A-Za-z]+\)|(?<=null))(?:, |\r?\Z)")

_Span = tuple[int, int]


def _rating(heading: bytes) -> Sensitivity:
    """Rate a column's heading as a name."""
    name = decode(heading).strip(' *`"').replace(" ", "_")
    # A plain "key" or "token" heads a table of settings or of a lexer's words far more often.
    return Sensitivity.RANDOM if name.lower() == "token" else names.sensitivity(name)


def _cells(text: bytes, line: re.Match[bytes], separator: bytes) -> list[_Span]:
    """Return the span of each cell in a line, without its quotes and padding."""
    cell = re.compile(rb'[ ]*(?:"((?:[^"]|"")*+)"|`([^`]*+)`|(.*?))[ \r]*?(%b|\r?$)' % separator)
    spans = []
    position, end = line.span(1)
    while found := cell.match(text, position, end):
        spans.append(found.span(next(group for group in (1, 2, 3) if found[group] is not None)))
        if not found[4].strip(b"\r"):
            break
        position = found.end()
    return spans


def _is_header(headings: list[bytes], separator: bytes, line: bytes) -> bool:
    is_argument_list = separator in (b",", b";") and (b", " in line or not headings[-1])
    named = [heading for heading in headings if heading]
    return len(named) > 1 and not is_argument_list and all(_HEADING.fullmatch(decode(name)) for name in named)


def _secret_in_cell(text: bytes, span: _Span, heading: bytes, *, lists_accounts: bool) -> Iterator[Hit]:
    """Yield a cell if it is a secret under its heading.

    A plain word counts only beside a column that says whose password it is.
    """
    value = decode(text[span[0] : span[1]])
    if not lists_accounts and not strength.is_strong(value):
        return
    is_prose = " " in value or (value.istitle() and value.isalpha())
    if is_prose or not value.isascii():
        return
    if values.is_secret(value, _rating(heading)) and not values.is_wordy_code(value):
        yield Hit(*span, names.kind(decode(heading).replace(" ", "_")))


def _column(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the secrets in the column below this span, if it lies in a table's heading."""
    line_start = text.rfind(b"\n", max(0, start - _LONGEST_HEADER), start + 1) + 1
    header = _LINE.match(text, line_start) if start - line_start < _LONGEST_HEADER else None
    if not header or len(header[1]) > _LONGEST_HEADER:
        return
    separator = next((known for known in _SEPARATORS if re.search(known, header[1].strip(b" "))), None)
    if not separator:
        return
    spans = _cells(text, header, separator)
    headings = [text[first:last] for first, last in spans]
    column = next((index for index, span in enumerate(spans) if span[0] < end <= span[1] + 1), None)
    if column is None or not _rating(headings[column]) or not _is_header(headings, separator, header[1]):
        return
    position = header.end()
    rule_lines = 0
    lists_accounts = any(map(_ACCOUNT.fullmatch, headings))
    is_aligned_by_spaces = separator == _SEPARATORS[-1]
    while position < len(text) and rule_lines < 3:
        if not (row := _LINE.match(text, position)):
            return
        position = row.end()
        if _RULE_LINE.fullmatch(row[1]):
            rule_lines += 1
            continue
        rule_lines = 0
        cells = _cells(text, row, separator)
        if is_aligned_by_spaces and len(cells) < len(spans):  # An empty cell leaves only its space.
            offset = spans[column][0] - header.start(1)
            aligned = [cell for cell in cells if cell[0] - row.start(1) == offset]
            cells = aligned[:1] * len(spans) or cells
        if len(cells) != len(spans) or _is_heading_again(text, cells[column]):
            return
        yield from _secret_in_cell(text, cells[column], headings[column], lists_accounts=lists_accounts)


def _is_heading_again(text: bytes, span: _Span) -> bool:
    """Tell whether a cell is itself a secret-like heading.

    It gets a turn of its own, so stopping there keeps the work linear.
    """
    cell = text[span[0] : span[1]]
    return bool(_HEADING.fullmatch(decode(cell)) and _rating(cell))


def _listed_rows(
    text: bytes, position: int, headings: list[bytes], opening: bytes, cell_pattern: re.Pattern[bytes]
) -> Iterator[Hit]:
    """Yield the secrets in rows that stand in brackets, one after another."""
    if not any(map(_rating, headings)):
        return
    row_start = re.compile(rb"[\s,]{0,80}" + opening)
    while row := row_start.match(text, position):
        position = row.end()
        for heading in headings:
            if not (cell := cell_pattern.match(text, position)):
                return
            position = cell.end()
            if cell[1]:
                yield from _secret_in_cell(text, cell.span(1), heading, lists_accounts=True)


def _insert(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secrets in the rows of an INSERT statement."""
    if statement := _INSERT.match(text, end):
        headings = [name.strip() for name in statement[1].split(b",")]
        yield from _listed_rows(text, statement.end(), headings, rb"\(", _SQL_VALUE)


def _json_table(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secrets in a query's result: its columns are names or objects, and each row is a list."""
    if table := _JSON_TABLE.match(text, end):
        has_objects = b"{" in table[1]
        heading = rb'"name"\s*:\s*' + _JSON_STRING if has_objects else _JSON_STRING
        headings = re.findall(heading, table[1])
        yield from _listed_rows(text, table.end(), headings, rb"\[", _JSON_CELL)


def _copy(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secrets in the rows of a PostgreSQL dump."""
    if not (statement := _COPY.match(text, end)):
        return
    headings = [name.strip() for name in statement[1].split(b",")]
    position = statement.end()
    if not any(map(_rating, headings)):
        return
    while row := _COPIED_ROW.match(text, position):
        if row.end() <= position:
            return
        cells = [cell.span() for cell in re.finditer(rb"[^\t]+", row[1])]
        if len(cells) != len(headings):
            return
        for (first, last), heading in zip(cells, headings, strict=True):
            span = (row.start() + first, row.start() + last)
            yield from _secret_in_cell(text, span, heading, lists_accounts=True)
        position = row.end()


def _listed_in_a_line(
    text: bytes, start: int, headings: list[bytes], value: re.Pattern[bytes]
) -> Iterator[Hit]:
    """Yield the secrets among values that a comma and a space divide, as a database library logs them."""
    end = text.find(b"\n", start)
    if end < 0:
        end = len(text)
    cells = value.finditer(text, start, min(start + 8192, end))
    for cell, heading in zip(cells, headings, strict=False):
        if _rating(heading):
            yield from _secret_in_cell(text, cell.span(1), heading, lists_accounts=True)


def _logged_rows(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secrets in a query's result as MyBatis logs it: the columns once, and then each row."""
    line = _LINE.match(text, end)
    headings = line[1].strip().split(b", ") if line else []
    while line and any(map(_rating, headings)):
        if not (row := _LOGGED_ROW.match(text, line.end())):
            return
        yield from _listed_in_a_line(text, row.end(), headings, _LOGGED_CELL)
        line = _LINE.match(text, row.end())


def _logged_parameters(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secrets among a statement's values.

    MyBatis logs a statement with a question mark for each value, and then the values.
    """
    if not (logged := _LOGGED_STATEMENT.match(text, end)):
        return
    headings = [name or b"" for name in re.findall(rb"(?:(\w+)[`\"]? ?= ?)?\?", logged[1])]
    if inserted := re.search(rb"(?i)\(([^()]*)\) *values *\(([^()]*)", logged[1]):
        pairs = zip(inserted[1].split(b","), inserted[2].split(b","), strict=False)
        headings = [name.strip() for name, value in pairs if b"?" in value]
    yield from _listed_in_a_line(text, logged.end(), headings, _LOGGED_PARAMETER)


_HINT = f"pass|pwd|secret|token|key|senha|{names.CHINESE_HINTS}"
_EDGE = r"[,;|\t]|│|┃|  "
RULES = [
    Rule(
        rf'(?im)(?:{_HINT})[\w*`"]{{0,20}}(?: ?(?:{_EDGE})|\r?$)',
        lambda text, start, _: _column(text, start, start + 1),
        is_common=True,
    ),
    Rule(r"(?i)\bINSERT INTO ", _insert),
    Rule(r'"columns" ?: ?\[', _json_table),
    Rule(r"\bCOPY ", _copy),
    Rule(r"<== +Columns: ", _logged_rows),
    Rule(r"==> +Preparing: ", _logged_parameters),
]
