"""Made-up values of a given shape, such as `ghp_<alnum:36>`, and the spellings that a text gives them."""

import base64
import re
import string
import textwrap

from mnemonic import Mnemonic

ALPHANUMERIC = string.ascii_letters + string.digits
WORDS = """
    acorn badge cactus dolphin ember fossil garlic hammer ivory jacket kitchen lemon marble noodle olive
    parrot quantum ribbon spider tomato umbrella violin wagon youth
""".split()
ALPHABETS = {
    "alnum": ALPHANUMERIC,
    "hex": "0123456789abcdef",
    "digits": string.digits,
    "lower": string.ascii_lowercase,
    "url": ALPHANUMERIC + "-_",
    "wp": ALPHANUMERIC + "!@#$%^&*()-_ []{}<>~`+=,.;:/?|",
}


def make(shape, chance):
    def part(match):
        kind, count = match[1], int(match[2] or 0)
        made_up = f"{chance.choice(WORDS).title()}{chance.randrange(10, 99)}{chance.choice(WORDS).title()}!"
        if kind in ALPHABETS:
            return "".join(chance.choices(ALPHABETS[kind], k=count))
        if kind in ("words", "seed"):
            return " ".join(chance.sample(WORDS if kind == "words" else Mnemonic("english").wordlist, count))
        data = chance.randbytes(count) if kind == "b64" else made_up.encode()
        return made_up if kind == "human" else base64.b64encode(data).decode()

    return re.sub(rf"<({'|'.join(ALPHABETS)}|b64human|b64|words|seed|human)(?::(\d+))?>", part, shape)


def spell(value, how):
    rows = enumerate(value.encode()[start : start + 16] for start in range(0, len(value), 16))
    return {
        None: value,
        "hex": value.encode().hex(),
        "wrap": f"{value[: len(value) // 2]}\n{value[len(value) // 2 :]}",
        "box": f"{value[:18]} │\n│ {value[18:]}",
        "backslash": f"{value[:14]}\\\n    {value[14:]}",
        "lines64": "\n".join(textwrap.wrap(value, 64)),
        "xxd": "\n".join(f"{16 * n:08x}: {row.hex(' ', -2):39}  {row.decode()}" for n, row in rows),
    }[how]


def fill(node, value):
    """Put the value wherever `{{SECRET}}` or `{{SECRET|spelling}}` stands."""
    if isinstance(node, str):
        return re.sub(r"\{\{SECRET(?:\|(\w+))?\}\}", lambda match: spell(value, match[1]), node)
    if isinstance(node, dict):
        return {key: fill(item, value) for key, item in node.items()}
    return [fill(item, value) for item in node]
