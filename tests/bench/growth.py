"""Checks that scanning stays linear on hostile text: python -m tests.bench.growth

Each unit is repeated to 250 KB and to 1 MB, under a cap on memory. Linear work gives a ratio near 4.
"""

import resource
import time

from dsh_git.config import Policy, TeamRule
from dsh_git.errors import DshGitError
from dsh_git.redaction.redactor import Rules, mask
from tests.support.secrets import characters

UNITS = [
    *(
        "password=",
        "password: x\n",
        'token="',
        "secret ",
        "key",
        "密码是",
        "a://b:",
        "://a:b@",
        "curl -u ",
        "mysql ",
    ),
    *(
        "cookie: a=b; ",
        "Bearer ",
        "authorization: ",
        "kind: Secret\ndata:\n  a: ",
        '"kty":',
        "eyJabcdefgh",
        "sk-",
    ),
    *(f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END")),
    *(
        "\\",
        "%25",
        "\x1b[",
        "[REDACTED:",
        "QUJD",
        "QUJD" * 19 + "\n",
        "[",
        '{"a":',
        " ",
        "x",
        "data:image/png;base64,",
    ),
    f"AK{'IA'}{'A2' * 8} ",
    "password=@@\n",
    *(
        "user,password\n",
        "a,password\npassword,a\n",
        "| key | x |\n",
        "INSERT INTO a (password) VALUES ('",
        "seed ",
    ),
    *(
        "seed plum ",
        "00000000: 6161 6161\n",
        "61 ",
        '"mysql", ',
        '"sensitive": true',
        "password='${a" + "A" * 200 + "\n",
    ),
    *("password=1.1" + "1" * 200 + "x\n", "password: Some words\n", "password=" + "a(" * 2000 + "\n"),
]
RULES = Rules(Policy(rules=(TeamRule("slow", r"x.*y|x{20}"), TeamRule("nested", r"(a+)+b"))))


def repeated(unit, size):
    count = size // len(unit.replace("@@", "x" * 16).encode())
    return "".join(unit.replace("@@", characters(16, seed=n)) if "@@" in unit else unit for n in range(count))


def seconds(unit, size):
    text = repeated(unit, size)
    start = time.process_time()
    try:
        mask(text, RULES)
    except DshGitError as error:
        print(f"  refused: {error}")
    return time.process_time() - start


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    seconds("warm", 10)
    for unit in UNITS:
        small, large = seconds(unit, 250_000), seconds(unit, 1_000_000)
        print(f"{large:6.2f} s for 1 MB, {large / small:4.1f} times 250 KB: {unit[:40]!r}", flush=True)
