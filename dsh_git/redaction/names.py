"""How much a variable, key or flag name says about its value."""

import re
from enum import IntEnum
from functools import lru_cache

# Every name that `sensitivity` rates contains one of these, so they make a cheap first filter.
HINTS = (
    r"pass|pwd|psw|mima|mnemonic|appid|pw\b|psk|"
    r"secret|token|key|auth|cred|salt|pepper|pin\b|sk\b|sig|cookie|sess|\bsid|_pat\b|hmac"
)
CHINESE_HINTS = "密码|密碼|金鑰|口令|密钥|秘钥|密匙|令牌|私钥|授权码"


class Sensitivity(IntEnum):
    NONE = 0
    RANDOM = 1  # Only a long random value is a secret: `key`, `salt`.
    TOKEN = 2  # Anything but a word is: `token`, which lexers use too.
    SECRET = 3  # Anything is: `client_secret`, `api_key`.
    PASSWORD = 4  # Anything is, and a person probably made it up.


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORDS = (
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "pswd",
    "psw",
    "passwort",
    "mima",
    "mnemonic",
    "requirepass",
    "masterauth",
)
_KEY_QUALIFIERS = _set("""
    api access secret private priv signing sign encryption encrypt decryption crypto cipher master app
    application client consumer license licence auth session account subscription hmac jwt aes webhook
    service admin deploy shared server write ingest integration activation role preshared security mch
""")
_TOKEN_QUALIFIERS = _KEY_QUALIFIERS | _set("""
    refresh bearer bot oauth personal github gh gitlab slack npm vault registry verification verify ci
""")
_NOT_SECRET = _set("""
    public pub publishable site primary foreign sort partition cache idempotency lookup hash routing
    next page pagination continuation cancel cancellation pad eos bos unk sep cls mask max min num
    has is use show hide no need needs require required allow enable disable ask skip forgot
    existing pull
""")
# A last word that says the value describes a secret rather than being one.
_DESCRIPTORS = _set("""
    file files filename path dir url uri endpoint host port name names id ids arn ref type types kind
    length len size count limit min max ttl timeout expiry expires expiration lifetime age at time env var
    field fields label prompt hint message msg text title error help description placeholder pattern regex
    re format policy header prefix suffix hash hashed digest checksum fingerprint algorithm alg method
    mode scheme provider store manager mgr class required enabled version usage source command cmd param
    attr column user username email stdin template view form input chars sha md alias domain scope
""")
_TRANSPARENT = _set("""
    value val str string base b hex encoded raw plain plaintext data bytes v prod production dev staging
    test live local old new default backup confirm confirmation
""")
SECRET_WORDS = _set("pass pw secret secrets token tokens key keys apikey auth credential credentials") | {
    *_PASSWORDS
}


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _rate(word: str, qualifier: str, *, shouted: bool) -> Sensitivity:
    if word.endswith((*_PASSWORDS, "passwords")) or (qualifier, word) == ("pass", "phrase"):
        return Sensitivity.PASSWORD
    if word in ("pass", "pw", "psk", "sshpass", "dbpass", "rootpw", "bindpw", "storepass", "keypass"):
        counts_rounds = qualifier in ("first", "second", "last", "render", "one", "multi", "by", "per")
        return Sensitivity.NONE if counts_rounds else Sensitivity.PASSWORD
    word = word.removesuffix("s")
    if word.endswith("secret"):
        return Sensitivity.SECRET
    if word.endswith("token"):
        qualified = (word.removesuffix("token") or qualifier) in _TOKEN_QUALIFIERS
        return Sensitivity.SECRET if qualified else Sensitivity.TOKEN
    if word.endswith("key"):
        if (word.removesuffix("key") or qualifier) in _KEY_QUALIFIERS:
            return Sensitivity.SECRET
        return Sensitivity.RANDOM if word == "key" else Sensitivity.NONE
    if word in ("credential", "cred", "auth", "authorization", "pepper") or (word == "pin" and shouted):
        return Sensitivity.TOKEN
    if word in ("salt", "sk", "cookie", "pat", "hmac", "sid", "sessionid", "jsessionid", "phpsessid"):
        return Sensitivity.RANDOM
    return Sensitivity.NONE


@lru_cache(maxsize=8192)
def sensitivity(name: str) -> Sensitivity:
    if chinese := re.search(f"({CHINESE_HINTS})$", name):
        return Sensitivity.PASSWORD if chinese[1] in ("密码", "密碼", "口令", "授权码") else Sensitivity.TOKEN
    if name in ("PWD", "OLDPWD", "PASS", "GPG_KEY"):  # A shell's directories, a test's verdict, a key's id.
        return Sensitivity.TOKEN if name == "PASS" else Sensitivity.NONE
    if re.search(r"(?i)jsonwebtoken|public_?key", name):
        return Sensitivity.NONE
    parts = words(name)
    while len(parts) > 1 and parts[-1] in _TRANSPARENT:
        parts.pop()
    if not parts or parts[-1] in _DESCRIPTORS:
        return Sensitivity.TOKEN if parts[-2:] == ["secret", "id"] else Sensitivity.NONE
    for index in reversed(range(len(parts))):
        qualifier = parts[index - 1] if index else ""
        rating = _rate(parts[index], qualifier, shouted=name.isupper())
        if not rating:
            continue
        if qualifier in _NOT_SECRET or parts[index].removesuffix("key") in _NOT_SECRET:
            return Sensitivity.NONE
        if index == len(parts) - 1:
            return rating
        # An unknown word follows: DB_PASSWORD_REPLICA, but also password_strength.
        if rating >= Sensitivity.SECRET:
            return Sensitivity.TOKEN if name.isupper() else Sensitivity.RANDOM
        return Sensitivity.RANDOM if name.isupper() else Sensitivity.NONE
    return Sensitivity.NONE


def kind(name: str) -> str:
    if sensitivity(name) is Sensitivity.PASSWORD:
        return "password"
    lowered = name.lower()
    if "api" in lowered and "key" in lowered:
        return "api-key"
    return "token" if "token" in lowered else "secret"
