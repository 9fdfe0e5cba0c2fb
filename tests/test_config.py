import pytest

from dsh_git.config import Policy, TeamRule, TrackingSettings, parse_policy
from dsh_git.errors import DshGitError

TEXT = (
    "# 团队\nrules:\n  - kind: acme\n    pattern: 'acme_\\d+'\nallow: [0123, "
    "1e10]\nseal: yes\nmax_file_size: 1.5 MB\nexclude:\n"
)
EXPECTED = Policy(
    rules=(TeamRule("acme", r"acme_\d+"),),
    allow=("0123", "1e10"),
    seal=True,
    requested=TrackingSettings(max_file_size=1572864),
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_policy_reads_the_same_however_it_was_saved(encoding, newline):
    assert parse_policy(TEXT.replace("\n", newline).encode(encoding)) == EXPECTED


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n"])
def test_an_empty_policy_is_the_default(text):
    assert parse_policy(text.encode()) == Policy()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seal: true\nalow: [x]\n", "line 2: unknown key `alow`"),
        ("remote: elsewhere\n", "unknown key `remote`"),
        ("seal: true\nseal: false\n", "line 2: `seal` is given twice"),
        ("seal: maybe\n", "expected true or false"),
        ("rules:\n- kind: a\n", "`pattern` is missing"),
        ("rules:\n- {kind: a, pattern: '(?<=x)y'}\n", "line 2: not an RE2 pattern"),
        ("rules:\n- {kind: a, pattern: 'x*'}\n", "matches empty text"),
        ('rules:\n- {kind: a, pattern: "\\bx"}\n', "single quotes"),
        ("allow:\n\t- x\n", "line 2"),
        ("- x\n", "expected `key: value`"),
        ("allow: " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(DshGitError, match=message.replace("(", r"\(")):
        parse_policy(text.encode())
