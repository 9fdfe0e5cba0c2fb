"""Every message is in the catalogue, in both languages."""

import ast
import gettext
import io
import re
from string import Formatter
from typing import get_args

import pytest

from dsh_git import errors
from dsh_git.journal.shared import NoPatchReason
from dsh_git.journal.states import UncoveredReason
from dsh_git.messages import reasons
from dsh_git.store.records import Doubt
from tests.conftest import PROJECT
from tests.support import catalogue
from tests.support.logs import Log
from tests.support.secrets import token

CHINESE = {"LC_ALL": "zh_CN.UTF-8"}
HAN = re.compile("[\u4e00-\u9fff]")
TREES = [ast.parse(path.read_text(encoding="utf-8")) for path in catalogue.PACKAGE.rglob("*.py")]


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_message_has_chinese():
    assert catalogue.untranslated(catalogue.updated()) == [], "run `python -m tests.support.catalogue`"


def test_a_translation_has_its_messages_fields_and_is_not_english():
    for message in (message for message in catalogue.chinese() if message.id):
        english = message.id[-1] if message.pluralizable else message.id
        translated = "".join(message.string)
        has_words = re.search("[A-Za-z]{3}", re.sub(r"\{.*?\}|HEAD|pid|dsh-git", "", english))
        assert fields(translated) == fields(english) and (HAN.search(translated) or not has_words), english


def test_the_compiled_catalogue_is_current():
    def texts(data):
        return gettext.GNUTranslations(io.BytesIO(data))._catalog | {"": ""}

    assert texts(catalogue.COMPILED.read_bytes()) == texts(catalogue.compiled(catalogue.updated()))


def literal_codes(node):
    if isinstance(node, ast.IfExp):
        return literal_codes(node.body) + literal_codes(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def reasons_given():
    """Each call that names a reason, as its code and the names of its values."""
    for call in (node for tree in TREES for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        takes_code = name in ("Reason", "progress.report", "self.error", "cursor.error") or name.endswith(
            "Error"
        )
        if takes_code and name not in ("OSError", "sqlite3.DatabaseError"):
            for argument in call.args[1:2] if name == "_SettingError" else call.args[:1]:
                yield from (
                    (code, {keyword.arg for keyword in call.keywords}) for code in literal_codes(argument)
                )


def test_every_reason_is_in_the_catalogue_and_gets_its_values():
    texts = reasons.catalogue()
    given = list(reasons_given())

    assert len(given) > 300
    for code, values in given:
        assert fields(texts[code]) | fields(texts.get(f"{code}.hint", "")) == values, code
        assert fields(texts.get(f"{code}.page", "")) <= values, code
    assert {f"doubt-{doubt}" for doubt in get_args(Doubt)} <= texts.keys()
    assert {
        member.name.lower().replace("_", "-") for member in (*UncoveredReason, *NoPatchReason)
    } <= texts.keys()


def test_the_catalogue_has_no_reason_that_nothing_gives():
    strings = {node.value for tree in TREES for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    strings |= {f"doubt-{doubt}" for doubt in get_args(Doubt)}
    strings |= {member.name.lower().replace("_", "-") for member in (*UncoveredReason, *NoPatchReason)}
    strings |= set(
        re.findall(
            r"'(worker-[a-z-]+)'", (PROJECT / "dsh_git/shipped/plugin.mjs").read_text(encoding="utf-8")
        )
    )

    assert {code for code in reasons.catalogue() if not code.endswith((".hint", ".page"))} - strings == set()


def test_every_label_is_collected_even_from_an_f_string():
    calls = (node for tree in TREES for node in ast.walk(tree) if isinstance(node, ast.Call))
    labels = {code for call in calls if ast.unparse(call.func) == "_" for code in literal_codes(call.args[0])}

    assert len(labels) > 150 and labels - catalogue.english().keys() == set()


def test_no_front_prints_words_that_skip_the_catalogue():
    printers = {"say", "note", "output.say", "output.note", "output.hint", "output.warn", "output.listing"}
    for call in (node for tree in TREES for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if ast.unparse(call.func) in printers and call.args:
            parts = call.args[0].values if isinstance(call.args[0], ast.JoinedStr) else call.args[:1]
            words = "".join(part.value for part in parts if isinstance(part, ast.Constant))
            assert not re.search("[a-z]{2}", re.sub("dsh-git|git dsh track", "", words)), words


@pytest.mark.parametrize(
    ("variables", "is_chinese"),
    [
        ({"LANG": "zh_CN.UTF-8"}, True),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_SG"}, True),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "de:zh_CN:en"}, True),
        ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "en:zh_CN"}, False),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C", "LANGUAGE": "zh_CN"}, False),
        ({"LANG": "zh_TW.UTF-8"}, False),
    ],
)
def test_the_command_line_follows_the_locale_as_git_does(repo, variables, is_chinese):
    said = repo.dsh("show", "nothing", env={"LC_ALL": "", **variables}, status=3).err

    assert bool(HAN.search(said)) == is_chinese and ("no session matches" in said) != is_chinese


def test_a_day_of_commands_says_no_english_sentence_in_chinese(author):
    log = author.session(f"使用 {token()}", title="修复登录")
    author.agent(log.id, "mv README 说明; mkdir 目录; export A=1", writes={"新": "1\n"})
    author.write(
        {
            "新": "2\n",
            ".dsh-sessions/坏.json": "{",
            ".dsh-sessions/他.json": Log(title="他").user("好").text(),
        }
    )
    commands = (
        "status,sessions,save,list,show 修复,load,check,push,changes 修复,resources 修复,rollback 修复 -y"
    )
    commands += (
        ",rollback --undo,delete 修复 -y,restore 修复,gc,retract 修复 -y,uninstall,save -h,-h,save --x,show"
    )

    for command in commands.split(","):
        said = author.dsh(*command.split(), env=CHINESE, status=None).text
        prose = re.sub(r"`.*?`|git dsh.*|Git \w+", "", said)
        assert HAN.search(said) and not re.search(r"\b[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}\b", prose), said


def test_json_is_english_in_any_locale_and_gives_each_reason_a_code(repo):
    repo.agent("fix", writes={"a": "1"})
    repo.write({"a": "2"})

    error = repo.dsh("show", "nothing", "--json", env=CHINESE, status=3).json["error"]
    (conflict,) = repo.dsh("rollback", "fix", "-n", "--json", env=CHINESE, status=1).json["conflicts"]

    assert (error["message"], error["code"]) == ("no session matches `nothing`", "no-session-matches")
    assert (conflict["reason"], conflict["reason_code"]) == (
        "someone else has changed it",
        "changed-by-someone",
    )


def test_a_stored_reason_is_worded_later_and_a_strange_one_does_no_harm():
    stored = errors.DshGitError("copy-lost", path="{a}").at_line(3).within("f").reason.to_record()

    assert (
        reasons.Reason.from_record(stored).english == "f: line 3: the private store has lost its copy of {a}"
    )
    assert reasons.Reason.from_record({"code": "later-code", "values": {}}).english == "later-code"
    assert reasons.Reason.from_record("in {plain} words").english == "in {plain} words"
