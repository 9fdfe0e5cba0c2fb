"""The shortcuts through a log give what a look at every event gives."""

import json

from hypothesis import given
from hypothesis import strategies as st

from dsh_git.eventlog import EventLog
from dsh_git.host import texts

TEXTS = st.text(alphabet='ab "\\/é密\n', min_size=1, max_size=6)


def event(seq, text, kind="user/message"):
    return {"type": kind, "seq": seq, "time": 0, "data": {"text": text}}


@given(st.lists(TEXTS, min_size=1, max_size=6), st.sampled_from(["plain", "ascii", "by number"]))
def test_a_known_text_is_rewritten_however_json_spells_it(written, spelling):
    log = EventLog()
    for seq, text in enumerate(written):
        spelled = json.dumps(text, ensure_ascii=spelling != "plain")
        if spelling == "by number":
            spelled = '"' + "".join(f"\\u{ord(letter):04x}" for letter in text) + '"'
        log.append_line("user/message", json.dumps(event(seq, "@")).replace('"@"', spelled).encode())

    texts.rewrite(log, lambda text, _: "gone" if text == written[0] else text, only=[written[0]])

    assert [one["data"]["text"] for one in log] == ["gone" if one == written[0] else one for one in written]


def test_a_selection_follows_each_change_to_the_log_and_none_to_its_copy():
    def selected(log):
        return [one["data"]["text"] for one in log.select("turn/start")]

    log = EventLog([event(0, "one", "turn/start"), event(1, "two"), event(2, "three", "turn/start")])
    assert selected(log) == ["one", "three"]
    copy = log.first(3)

    log.replace({1: event(1, "TWO", "turn/start")})
    assert selected(log) == ["one", "TWO", "three"]
    log.begin_with(EventLog([event(0, "ONE", "turn/start")]))
    assert selected(log) == ["ONE", "TWO", "three"]
    assert selected(copy) == ["one", "three"]
