"""Made-up secrets, built at run time so that the repository holds none."""

import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def characters(length, alphabet=ALPHANUMERIC, seed=0):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def token(seed=0):
    return "gh" + "p_" + characters(36, seed=seed)


def password(seed=0):
    generator = random.Random(seed)
    word = generator.choice(["Maple", "Otter", "Quartz"])
    return f"{word}{generator.randint(100, 999)}!{characters(3, seed=seed)}"


def recoverable(secret, text, length=12):
    """Whether any run of this length from the secret is in the text, in any letter case."""
    text = (text.decode(errors="replace") if isinstance(text, bytes) else text).lower()
    return any(secret[start : start + length].lower() in text for start in range(len(secret) - length + 1))
