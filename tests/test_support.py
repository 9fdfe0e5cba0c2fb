"""The helpers that other tests rely on to see a leak."""

import pytest

from tests.conftest import PROJECT
from tests.support.logs import Log, all_text, pieces
from tests.windows import cannot_run


@pytest.mark.parametrize("version", [0, 3, 4])
def test_all_text_joins_pieces_across_the_records_of_a_stream(version):
    log = Log(version=version).user("Go").assistant(pieces("ask Zorblatt", 2), finished=False)

    assert "Zorblatt" not in log.text()
    assert "ask Zorblatt" in all_text(log.export())


def test_all_text_joins_blocks_whose_pieces_are_interleaved():
    stream = [
        {"type": "tool-call-chunks", "index": index, "args": [piece]}
        for index, piece in ((0, "Zorb"), (1, "Glo"), (0, "latt"), (1, "bex"))
    ]

    text = all_text(Log().add("assistant/attempt", {"stream": stream}).events)

    assert "Zorblatt" in text and "Globex" in text


def test_every_test_that_windows_skips_exists():
    code = "".join(path.read_text(encoding="utf-8") for path in PROJECT.glob("tests/**/test_*.py"))

    assert [name for name, _, _ in cannot_run.ENTRIES if f"def {name}(" not in code] == []
