"""Tokens that their own form gives away, or the public half of a pair that stands beside them.

Kingfisher knows most whole tokens. These rules add the providers that it lacks, and tokens that were
cut off before their end.
"""

import re
from collections.abc import Iterator

from dsh_git.redaction import shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode
from dsh_git.redaction.names import Sensitivity

# kind: (prefix, what follows it). A kind is lower-case words joined by "-", with no digits.
# Let what follows be shorter than in a real token, so that one that was cut off is found too.
_PREFIXED = {
    "github-token": (r"gh[pousr]_|github_pat_", r"\w{8,255}"),
    "gitlab-token": (r"gl(?:pat|rt|dt|ptt)-", r"[\w-]{10,255}"),
    "slack-token": (r"xox[abeprs]-|xapp-", r"[\w-]{12,255}"),
    "stripe-key": (r"[sr]k_(?:live|test)_|whsec_", r"\w{10,255}"),
    "google-key": (r"AIza|GOCSPX-|ya29\.", r"[\w-]{16,512}"),
    "registry-token": (r"npm_|hf_|pypi-AgE|dckr_pat_", r"[A-Za-z0-9]{16}[\w-]{0,255}"),
    # DeepSeek, Moonshot, SiliconFlow, DashScope and every other OpenAI-compatible service.
    "api-key": (r"sk-", r"[\w-]{16,255}"),
    "aws-access-key": (r"AKIA|ASIA", r"[A-Z2-7]{12,16}\b"),
    "aliyun-access-key": (r"LTAI", r"[A-Za-z0-9]{12,26}"),
    "tencent-secret-id": (r"AKID", r"[A-Za-z0-9]{13,40}"),
    "volcengine-key": (r"AKLT|AKTP|ark-", r"[\w-]{30,64}"),
    "feishu-token": (r"[tu]-", r"[A-Za-z0-9][\w.]{35,60}"),
    "dingtalk-secret": (r"SEC", r"[0-9a-f]{32,64}"),
    "tailscale-key": (r"tskey-(?:auth|api|client)-", r"[\w-]{20,255}"),
    "matrix-token": (r"syt_", r"\w{20,255}"),
    "jwt": (r"eyJ", r"[\w-]{8,1000}\.ey[\w-]{8,}(?:\.[\w-]*)?"),
}
# kind: (a pattern for the public half, the length of the secret half)
_PAIRS = {
    "aws-secret-key": (r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b", "40"),
    "aliyun-secret": (r"\bLTAI[A-Za-z0-9]{12,26}\b", "30"),
    "tencent-secret-key": (r"\bAKID[A-Za-z0-9]{32}\b", "32"),
    "volcengine-secret": (r"\bAKLT[\w-]{30,64}", "40,60"),
    "feishu-secret": (r"\bcli_[a-z0-9]{16}\b", "32"),
    "dingtalk-secret": (r"\bding[a-z0-9]{16}\b", "64"),
    "wecom-secret": (r"\bw[wx][0-9a-f]{16}\b", "32,43"),
}
_WEBHOOKS = (
    r"(?:feishu\.cn|larksuite\.com)/open-apis/bot/(?:v2/)?hook/"
    r"|hooks\.slack\.com/(?:services|workflows|triggers)/\w+/\w+/|discord(?:app)?\.com/api/webhooks/\d+/"
    r"|api\.telegram\.org/bot|infura\.io/(?:ws/)?v3/|alchemy\.com/v2/"
)
_WEBHOOK_SECRET = re.compile(rb"[\w:-]{16,255}")
_PAIR_REACH = 300
_LONG_PREFIXES = "|".join(
    prefix for kind, (prefix, _) in _PREFIXED.items() if kind not in ("feishu-token", "dingtalk-secret")
)


def _prefixed(kind: str, prefix: str, body: str) -> Rule:
    """Return the rule for tokens that start with a provider's prefix, and go on at random."""

    def read(text: bytes, start: int, end: int) -> Iterator[Hit]:
        before = text[max(0, start - 3) : start]
        is_mid_word = before[-1:].isalnum() and not re.search(rb"(\\[nrt]|%\w\w|\s-\w)$", before)
        if is_mid_word and kind != "github-token":
            return
        token = decode(text[start:end])
        rest = re.sub(f"^(?:{prefix})", "", token)
        # Look at the longest piece alone: "sk-" also starts class names and slugs.
        piece = max(re.split(r"[-_.]", rest), key=len)
        is_random = len(piece) >= 8 and shapes.looks_random(piece) and shapes.looks_random(rest)
        is_token = is_random or (len(piece) >= 30 and shapes.is_mixed(piece))
        if is_token and not shapes.is_stand_in(token):
            yield Hit(start, end, kind)

    return Rule(f"(?:{prefix}){body}", read)


def _wrapped_early(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield both parts of a token whose line ends so soon after its prefix that neither is found alone."""
    first, rest = text[start:end].splitlines()
    if values.is_machine_made(decode(rest)) and not shapes.is_hex(decode(rest)):
        yield Hit(start, start + len(first), "token")
        yield Hit(end - len(rest), end, "token")


def _pair(kind: str, public_half: str, length: str) -> Rule:
    """Return the rule for a secret of this length that stands near its public half."""

    def read(text: bytes, start: int, end: int) -> Iterator[Hit]:
        alphabet = "A-Za-z0-9+/" if kind.startswith("aws") else r"\w-"
        secret = re.compile(rf"(?<![{alphabet}])[{alphabet}]{{{length}}}={{0,2}}(?![{alphabet}])".encode())
        for found in secret.finditer(text, max(0, start - _PAIR_REACH), end + _PAIR_REACH):
            value = decode(found[0])
            is_checksum = shapes.is_hex(value) and not (len(value) == 32 and kind == "wecom-secret")
            if values.is_machine_made(value) and not is_checksum and not shapes.is_stand_in(value):
                yield Hit(*found.span(), kind)

    return Rule(public_half, read)


def _whole(kind: str, pattern: str) -> Rule:
    """Return a rule that takes every match of a pattern for a secret."""
    return Rule(pattern, lambda _, start, end: [Hit(start, end, kind)])


def _webhook(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the secret part of a webhook's or an API's address."""
    secret = _WEBHOOK_SECRET.match(text, end)
    if secret and values.is_secret(decode(secret[0]), Sensitivity.RANDOM):
        yield Hit(*secret.span(), "webhook")


RULES = [
    *(_prefixed(kind, prefix, body) for kind, (prefix, body) in _PREFIXED.items()),
    *(_pair(kind, public_half, length) for kind, (public_half, length) in _PAIRS.items()),
    _whole("zhipu-key", r"\b[0-9a-f]{32}\.[A-Za-z0-9]{16}\b"),
    _whole("telegram-bot-token", r"\d{8,10}:AA[\w-]{32,34}"),
    _whole("discord-bot-token", r"\b[MNO][TDjz][\w-]{21,26}\.[\w-]{6}\.[\w-]{27,40}"),
    _whole("mailchimp-key", r"\b[0-9a-f]{32}-us\d{1,2}\b"),
    # Base64 of base64 of 32 hex digits.
    _whole("volcengine-secret", r"\b[TW][0-9A-Za-z]{56}[DTjz]0="),
    Rule(rf"\b(?:{_LONG_PREFIXES})[\w-]{{0,15}}\r?\n[\w-]{{16,255}}", _wrapped_early),
    Rule(_WEBHOOKS, _webhook),
]
