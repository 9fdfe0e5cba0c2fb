"""The cases of `cases.json`, and the pieces from which hard texts are mixed."""

import json
import textwrap
from pathlib import Path

from tests.bench.corpus import Maker
from tests.support import shapes
from tests.support.secrets import password, token

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


KEY = f"{'PRIVATE'} KEY-----"


BODY = textwrap.wrap(Maker(1).base64(398), 70)


PIECES = [
    *(f"-----{word} OPENSSH {KEY}" for word in ("BEGIN", "END")),
    *BODY[:3],
    BODY[-1],
    "\n".join([f"-----BEGIN OPENSSH {KEY}", *BODY, f"-----END OPENSSH {KEY}"]),
    token(),
    password(),
    " ".join(shapes.WORDS[:12]),
    *(
        "signing_key: ",
        "DB_PASSWORD=",
        "mnemonic ",
        "user,password",
        "| user | token |",
        "INSERT INTO a (password) VALUES (",
    ),
    *(
        '"kind": "Secret"',
        '"data": {',
        '"sensitive": true',
        "00000000: 6768 705f ",
        '"mysql", "-p',
        "://a:",
        "@b",
        "-----END",
    ),
    *("[REDACTED:x:1]", "密码", "é", "\ud83d", *"\n\n\n \t'\"\\{}[],|=0a\0"),
]
