"""How much a variable, key or flag name says about its value."""

import re
from enum import IntEnum
from functools import lru_cache

# A JSON member whose key holds one of these is also read with its key, as an assignment.
HINTS = (
    r"pass|pwd|psw|mima|mnemonic|appid|pw\b|psk|senha|contrasen|kennwort|wachtwoord|haslo|heslo|parol|sifre|"
    r"losenord|salasana|adgangskode|jelszo|matkhau|kodeord|lozinka|zaporka|contrasinal|"
    r"secret|token|key|auth|cred|salt|pepper|pin\b|sk\b|sig|cookie|sess|\bsid|_pat\b|hmac"
)
CHINESE_HINTS = "密码|密碼|金鑰|口令|密钥|秘钥|密匙|令牌|私钥|授权码"


class Sensitivity(IntEnum):
    NONE = 0
    RANDOM = 1  # Only a long random value is a secret: `key`, `salt`.
    TOKEN = 2  # Anything but a word is: `token`, which lexers use too.
    SECRET = 3  # Anything is: `client_secret`, `api_key`.
    PASSWORD = 4  # Anything is, and a person probably made it up.


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORDS = (
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "pswd",
    "psw",
    "mima",
    "mnemonic",
    "requirepass",
    "masterauth",
)
_FOREIGN_PASSWORDS = _word_set("""
    passwort kennwort senha contrasena contrasenya motdepasse wachtwoord haslo heslo parola parol
    sifre losenord
    salasana adgangskode passord jelszo matkhau kodeord lozinka zaporka contrasinal
""")
# As people write them, which a variable's name cannot.
WRITTEN_PASSWORDS = (
    "contraseña|mot de passe|palavra-passe|пароль|парола|パスワード|비밀번호|암호|hasło|lösenord|şifre|jelszó"
    "|mật khẩu|kata sandi|kata laluan|كلمة المرور|كلمة السر|סיסמה|รหัสผ่าน|κωδικός|पासवर्ड"
)
# What else ends in "pass".
_OTHER_PASSES = re.compile(
    r"(by|(en)?com|sur|tres|over|under|low|high|band|all|any|sub|render|multi|ask|get|go|last|kee|first|second|one|"
    r"per|pre|post|single|two|must|should|did|not?|shadow|depth|compute|blur|final|next|this|each)pass$"
)
# With one of these in it, a name is a message's or a flag's, and its value must be more than a word.
_MESSAGE_WORDS = _word_set("""
    label field button btn title text msg message error err er notice hint prompt caption tooltip heading
    change reset forgot forgotten lost enter show hide invalid wrong bad incorrect missing expired must
    with without no not or and
""")
_KEY_QUALIFIERS = _word_set("""
    api access secret private priv signing sign encryption encrypt decryption crypto cipher master app
    application client consumer license licence auth session account subscription hmac jwt aes webhook
    service admin deploy shared server write ingest integration activation role preshared security mch
""")
_TOKEN_QUALIFIERS = _KEY_QUALIFIERS | _word_set("""
    refresh bearer bot oauth personal github gh gitlab slack npm vault registry verification verify ci
""")
_NOT_SECRET = _word_set("""
    public pub publishable site primary foreign sort partition cache idempotency lookup hash routing
    next page pagination continuation cancel cancellation pad eos bos unk sep cls mask max min num
    has is use show hide no need needs require required allow enable disable ask skip forgot
    existing pull
""")
# A last word that says the value describes a secret rather than being one.
_DESCRIPTORS = _word_set("""
    file files filename path dir url uri endpoint host port name names id ids arn ref type types kind
    length len size count limit min max ttl timeout expiry expires expiration lifetime age at time env var
    field fields label prompt hint message msg text title error help description placeholder pattern regex
    re format policy header prefix suffix hash hashed digest checksum fingerprint algorithm alg method
    mode scheme provider store manager mgr class required enabled version usage source command cmd param
    attr column user username email stdin template view form input chars sha md alias domain scope
""")
_TRANSPARENT = _word_set("""
    value val str string base b hex encoded raw plain plaintext data bytes v prod production dev staging
    test live local old new default backup confirm confirmation
""")
SECRET_WORDS = _word_set(
    "pass pw secret secrets token tokens key keys apikey auth credential credentials"
) | {*_PASSWORDS}


# Every word that `_rate` rates ends in one of these, or is one of the short ones. Either may have an "s".
_RATED_ENDINGS = (
    *_PASSWORDS,
    *sorted(_FOREIGN_PASSWORDS),
    *"pass passe pw psk secret token key credential cred auth authorization pepper".split(),
    *"salt cookie hmac sessionid sessid".split(),
)
_SHORT_RATED_WORDS = "sk|pin|pat|sid"
_RATED_IN_A_QUERY = "appid|sig|sign|signature"  # `sites.py` rates these by where they stand.
_RATED_WORD = (
    f"(?i:{'|'.join(_RATED_ENDINGS)}|{_RATED_IN_A_QUERY})"
    rf"|(?:\b[nrt]?|[\d_])(?i:{_SHORT_RATED_WORDS})"  # The letter may be left from an escape, as in \nsk.
    f"|{_SHORT_RATED_WORDS.title()}|[a-z](?:{_SHORT_RATED_WORDS.upper()})"
)
# From a rated word to the end of its name. A lower-case letter after it makes another word, as in "author".
TRIGGER = rf"(?:{_RATED_WORD})[sS]?(?:[A-Z\d_-][\w-]{{0,59}}|\b)(?:\.[\w-]{{1,60}}){{0,4}}"


def words(name: str) -> list[str]:
    """Return the words of a name in lower case, whether punctuation or capitals divide them."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_word_for_password(word: str) -> bool:
    return word in _FOREIGN_PASSWORDS or word == "password" or bool(re.search(WRITTEN_PASSWORDS, word))


def _rate(word: str, qualifier: str, *, shouted: bool) -> Sensitivity:
    """Rate one word of a name. `qualifier` is the word before it, and a `shouted` name is all capitals."""
    if word.endswith((*_PASSWORDS, "passwords")) or word in _FOREIGN_PASSWORDS:
        return Sensitivity.PASSWORD
    if (qualifier, word) in (("pass", "phrase"), ("de", "passe")):
        return Sensitivity.PASSWORD
    if word.endswith("pass"):
        is_other = _OTHER_PASSES.fullmatch(qualifier + word) or _OTHER_PASSES.fullmatch(word)
        return Sensitivity.NONE if is_other else Sensitivity.PASSWORD
    if word in ("pw", "psk") or word.endswith(("rootpw", "bindpw", "dbpw", "adminpw", "userpw")):
        return Sensitivity.PASSWORD
    word = word.removesuffix("s")
    if word.endswith("secret"):
        return Sensitivity.SECRET
    if word.endswith("token"):
        qualified = (word.removesuffix("token") or qualifier) in _TOKEN_QUALIFIERS
        return Sensitivity.SECRET if qualified else Sensitivity.TOKEN
    if word.endswith("key"):
        is_run_together = re.search(
            "(api|secret|access|private|signing|master|encryption|license|auth)key$", word
        )
        if is_run_together or (word.removesuffix("key") or qualifier) in _KEY_QUALIFIERS:
            return Sensitivity.SECRET
        return Sensitivity.RANDOM if word == "key" else Sensitivity.NONE
    if word in ("credential", "cred", "auth", "authorization", "pepper") or (word == "pin" and shouted):
        return Sensitivity.TOKEN
    if word in ("salt", "sk", "cookie", "pat", "hmac", "sid", "sessionid", "jsessionid", "phpsessid"):
        return Sensitivity.RANDOM
    return Sensitivity.NONE


@lru_cache(maxsize=8192)
def sensitivity(name: str) -> Sensitivity:
    """Rate a name by the last of its words that speaks of a secret, and by the words around that one."""
    if chinese := re.search(f"({CHINESE_HINTS})$", name):
        return Sensitivity.PASSWORD if chinese[1] in ("密码", "密碼", "口令", "授权码") else Sensitivity.TOKEN
    if re.fullmatch(WRITTEN_PASSWORDS, name.lower()):
        return Sensitivity.PASSWORD
    if name in ("PWD", "OLDPWD", "GPG_KEY"):  # A shell's directories, and a key's id.
        return Sensitivity.NONE
    if name in ("PASS", "PW"):  # Also a test's verdict, and a country's code.
        return Sensitivity.TOKEN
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
        if parts == ["primary", "key"]:  # A table's, or the first of a cloud service's two.
            return Sensitivity.RANDOM
        if qualifier in _NOT_SECRET or parts[index].removesuffix("key") in _NOT_SECRET:
            return Sensitivity.NONE
        if index == len(parts) - 1:
            return rating if _MESSAGE_WORDS.isdisjoint(parts) else min(rating, Sensitivity.TOKEN)
        # An unknown word follows: DB_PASSWORD_REPLICA, but also password_strength.
        if rating >= Sensitivity.SECRET:
            return Sensitivity.TOKEN if name.isupper() else Sensitivity.RANDOM
        return Sensitivity.RANDOM if name.isupper() else Sensitivity.NONE
    return Sensitivity.NONE


def kind(name: str) -> str:
    """Return the kind of placeholder for a secret under this name."""
    if sensitivity(name) is Sensitivity.PASSWORD:
        return "password"
    lowered = name.lower()
    if "api" in lowered and "key" in lowered:
        return "api-key"
    return "token" if "token" in lowered else "secret"
