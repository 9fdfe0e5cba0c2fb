"""A seeded corpus of sessions with planted secrets and look-alikes. It is this project's own."""

import base64
import json
import random
import string
import textwrap
import uuid
from dataclasses import dataclass
from urllib.parse import quote

from tests.support.logs import Log

UPPER, LOWER, DIGITS = string.ascii_uppercase, string.ascii_lowercase, string.digits
BASE62, HEX = UPPER + LOWER + DIGITS, "0123456789abcdef"
WORDS = "maple otter quartz harbor violet ginger copper falcon meadow pepper tundra walnut".split()


class Maker(random.Random):
    def of(self, alphabet, length):
        return "".join(self.choices(alphabet, k=length))

    def uuid(self):
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def base64(self, length):
        return base64.b64encode(self.randbytes(length)).decode()

    def made_up(self):
        first, second, number = self.choice(WORDS), self.choice(WORDS), self.randint(10, 2030)
        leet = (first + second).translate(str.maketrans("aeo", "@30")).title()
        return self.choice(
            [
                f"{first.title()}{number}!",
                f"{first}{second}{number}",
                f"{leet}{number}",
                f"{first}_{second.title()}-{number}",
                f"{self.of(BASE62, 5)}*{self.of(BASE62, 6)}7",
            ]
        )

    def any_shape(self):
        return self.choice(
            [
                self.of(HEX, 32),
                self.of(HEX, 64),
                self.uuid(),
                self.base64(24),
                self.of(BASE62, 28),
                self.made_up(),
            ]
        )

    def jwt(self):
        parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": self.uuid()})] + [
            self.randbytes(32)
        ]
        return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def _prefixed(prefix, alphabet, length):
    return lambda make: prefix + make.of(alphabet, length)


# Tokens that must be found with no name beside them.
BARE = {
    "github": _prefixed("gh" + "p_", BASE62, 36),
    "github-fine": _prefixed("github" + "_pat_", BASE62, 82),
    "gitlab": _prefixed("gl" + "pat-", BASE62, 20),
    "slack": lambda make: f"xo{'xb'}-{make.of(DIGITS, 12)}-{make.of(DIGITS, 12)}-{make.of(BASE62, 24)}",
    "stripe": _prefixed("sk" + "_live_", BASE62, 24),
    "google": _prefixed("AI" + "za", BASE62, 35),
    "npm": _prefixed("np" + "m_", BASE62, 36),
    "huggingface": _prefixed("h" + "f_", UPPER + LOWER, 34),
    "openai": _prefixed("sk" + "-proj-", BASE62, 96),
    "anthropic": lambda make: f"sk{'-ant'}-api03-{make.of(BASE62, 93)}AA",
    "sendgrid": lambda make: f"S{'G'}.{make.of(BASE62, 22)}.{make.of(BASE62, 43)}",
    "digitalocean": _prefixed("dop" + "_v1_", HEX, 64),
    "shopify": _prefixed("shp" + "at_", HEX, 32),
    "groq": _prefixed("gs" + "k_", BASE62, 52),
    "deepseek": _prefixed("sk" + "-", HEX, 32),
    "moonshot": _prefixed("sk" + "-", BASE62, 48),
    "siliconflow": _prefixed("sk" + "-", LOWER, 48),
    "dashscope": _prefixed("sk" + "-", HEX, 32),
    "zhipu": lambda make: f"{make.of(HEX, 32)}.{make.of(BASE62, 16)}",
    "aliyun-id": _prefixed("LT" + "AI5t", BASE62, 18),
    "tencent-id": _prefixed("AK" + "ID", BASE62, 32),
    "volcengine-id": _prefixed("AK" + "LT", BASE62, 43),
    "volcengine-secret": lambda make: base64.b64encode(base64.b64encode(make.of(HEX, 32).encode())).decode(),
    "feishu-token": _prefixed("t" + "-g104", BASE62, 36),
    "dingtalk-signing": _prefixed("S" + "EC", HEX, 64),
    "jwt": Maker.jwt,
}
_SHAPE, _PASSWORD = Maker.any_shape, Maker.made_up
# kind: (how to make the value, the text around it)
IN_CONTEXT = {
    "env": (_SHAPE, "PORT=8080\nPAYMENT_SECRET=@@\nDEBUG=false"),
    "env-quoted": (_SHAPE, "export SERVICE_API_KEY='@@'"),
    "env-words": (lambda make: "".join(make.sample(WORDS, 3)), "SMTP_PASS=@@"),
    "shell-default": (_PASSWORD, 'psql "${DB_PASSWORD:-@@}"'),
    "powershell": (_SHAPE, '$env:ACCESS_TOKEN = "@@"'),
    "dockerfile": (_SHAPE, "ENV APP_SECRET @@"),
    "yaml": (_PASSWORD, "database:\n  user: app\n  password: @@\n  port: 5432"),
    "yaml-pair": (_SHAPE, "env:\n  - name: SIGNING_SECRET\n    value: @@"),
    "json": (_SHAPE, '{"region": "eu", "clientSecret": "@@"}'),
    "ini": (_PASSWORD, "[client]\nuser = app\npassword = @@\n"),
    "properties": (_PASSWORD, "spring.datasource.password=@@"),
    "toml": (_SHAPE, 'auth_token = "@@"'),
    "xml": (_PASSWORD, "<server><id>repo</id><password>@@</password></server>"),
    "xml-attribute": (_SHAPE, '<add key="StorageAccessKey" value="@@" />'),
    "python": (_SHAPE, 'client = Client(api_key="@@", timeout=5)'),
    "python-default": (_SHAPE, 'key = os.environ.get("SECRET_KEY", "@@")'),
    "typescript": (_SHAPE, "const webhookSecret: string = '@@';"),
    "java": (_PASSWORD, 'source.setPassword("@@");'),
    "go": (_SHAPE, 'apiToken := "@@"'),
    "php": (_PASSWORD, "define('DB_PASSWORD', '@@');"),
    "query": (
        lambda make: make.of(HEX, 40),
        "https://api.example.org/v1/items?page=2&access_token=@@&sort=new",
    ),
    "postgres-url": (_PASSWORD, "postgres://app:@@@db.internal:5432/app"),
    "mongodb-url": (_PASSWORD, "mongodb+srv://app:@@@cluster0.example.net/app?retryWrites=true"),
    "redis-url": (_PASSWORD, "redis://:@@@cache:6379/0"),
    "connection-string": (_PASSWORD, "Server=db;User Id=sa;Password=@@;Encrypt=true"),
    "go-dsn": (_PASSWORD, "app:@@@tcp(db:3306)/app"),
    "bearer": (lambda make: make.of(BASE62, 40), "Authorization: Bearer @@"),
    "basic": (
        lambda make: base64.b64encode(f"app:{make.made_up()}".encode()).decode(),
        "authorization: Basic @@",
    ),
    "api-header": (Maker.uuid, 'curl -H "X-Api-Key: @@" https://example.org'),
    "cookie": (lambda make: make.of(LOWER + DIGITS, 32), "Cookie: theme=dark; sessionid=@@; lang=en"),
    "curl": (_PASSWORD, "curl -s -u deploy:@@ https://example.org/upload"),
    "mysql": (_PASSWORD, "mysql -h db -u root -p@@ shop"),
    "sshpass": (_PASSWORD, "sshpass -p '@@' ssh deploy@host"),
    "flag": (_PASSWORD, "tool login --user app --password @@ --verbose"),
    "netrc": (_PASSWORD, "machine example.org login app password @@"),
    "sql": (_PASSWORD, "CREATE USER app IDENTIFIED BY '@@';"),
    "aws-pair": (lambda make: make.base64(30), "AK" + "IA{id16},@@"),
    "aliyun-pair": (lambda make: make.of(BASE62, 30), "LT" + "AI5t{id16} @@"),
    "tencent-pair": (lambda make: make.of(BASE62, 32), "AK" + "ID{id16}{id16}\n@@"),
    "feishu-pair": (lambda make: make.of(BASE62, 32), "cli_{hex16} / @@"),
    "wecom-pair": (lambda make: make.of(BASE62, 43), "ww{hex16} @@"),
    "volcengine-ark": (Maker.uuid, "ARK_API_KEY=@@"),
    "feishu-webhook": (Maker.uuid, "https://open.feishu.cn/open-apis/bot/v2/hook/@@"),
    "dingtalk-webhook": (
        lambda make: make.of(HEX, 64),
        "https://oapi.dingtalk.com/robot/send?access_token=@@",
    ),
    "wecom-webhook": (Maker.uuid, "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=@@"),
    "prose": (_PASSWORD, "The password for the staging database is @@, try it."),
    "prose-login": (_PASSWORD, "Log in with admin / @@ and check the page."),
    "prose-chinese": (_PASSWORD, "测试库的密码是@@，别告诉别人。"),
    "prose-chinese-colon": (_PASSWORD, "账号：admin 密码：@@"),
}


def _private_key(make):
    body = "\n".join(textwrap.wrap(make.base64(410), 64))
    return body, f"-----BEGIN {'PRIVATE'} KEY-----\n{body}\n-----END {'PRIVATE'} KEY-----"


def plant(kind, make):
    """A secret, and a text that holds it."""
    if kind == "private-key":
        return _private_key(make)
    if kind in BARE:
        value = BARE[kind](make)
        return value, make.choice(
            ["try @@ now", "(@@)", "@@, then go on", "用@@试试", "[@@].", "`@@`", "@@"]
        ).replace("@@", value)
    value, text = IN_CONTEXT[kind][0](make), IN_CONTEXT[kind][1]
    text = text.replace("{id16}", make.of(UPPER + "234567", 16)).replace("{hex16}", make.of(HEX, 16))
    return value, text.replace("@@", value, 1)


KINDS = [*BARE, *IN_CONTEXT, "private-key"]


def _split(text, make):
    cuts = sorted(make.sample(range(len(text) + 1), min(len(text), len(text) // 5)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def _read_result(log, text):
    lines = list(enumerate(text.split("\n"), start=1))
    numbered = "\n".join(f"{number}: {line}" for number, line in lines)
    log.tool(
        "read",
        {"file_path": "a"},
        numbered,
        meta={"lines": [{"number": n, "text": line} for n, line in lines]},
    )


def _coloured(text, value):
    return text.replace(value, f"{value[:5]}\x1b[01;31m\x1b[K{value[5:9]}\x1b[m\x1b[K{value[9:]}")


SETTINGS = {
    "prompt": lambda log, text, value, make: log.user(text),
    "stream": lambda log, text, value, make: log.assistant(_split(text, make)),
    "pieces-only": lambda log, text, value, make: log.assistant(_split(text, make), finished=False).add(
        "step/end", {}
    ),
    "arguments": lambda log, text, value, make: log.tool("write", {"content": f"first\n{text}\nlast"}, "ok"),
    "json-twice": lambda log, text, value, make: log.tool(
        "bash", {}, "log " + json.dumps(json.dumps({"body": f"a\n{text}"}))
    ),
    "line-numbers": lambda log, text, value, make: _read_result(log, f"# settings\n{text}"),
    "ansi": lambda log, text, value, make: log.tool("bash", {}, _coloured(text, value)),
    "percent": lambda log, text, value, make: log.user(f"GET /next?to={quote(text, safe='')}"),
    "base64": lambda log, text, value, make: log.tool(
        "bash", {}, base64.encodebytes(f"# one two\n{text}\n".encode()).decode()
    ),
    "after-nul": lambda log, text, value, make: log.tool("bash", {}, f"HOME=/root\0{text}\0TERM=xterm"),
    "cut-off": lambda log, text, value, make: log.user(text).tool(
        "bash", {}, f"{value[: max(12, len(value) - 4)]}\n\n[...]\n\nend"
    ),
    "repeated-bare": lambda log, text, value, make: log.user(f"is {value} right?").tool("bash", {}, text),
    "unknown-event": lambda log, text, value, make: log.add("plugin/unknown", {"notes": [{text: 1}]}),
}


def _one_of(template, *choices):
    return lambda make: template.replace("@@", make.choice(choices or WORDS))


def _image(make):
    noise = f"{make.base64(60)}/AK{'IA'}{make.of(UPPER, 16)}/{make.base64(60)}"
    return f"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAA{noise}"


LOOK_ALIKES = [
    lambda make: f"commit {make.of(HEX, 40)}",
    lambda make: f"request id {make.uuid()}",
    lambda make: f"call_00_{make.of(BASE62, 24)}",
    lambda make: f"{make.of(HEX, 64)}  release.tar.gz",
    lambda make: f'"integrity": "sha512-{make.base64(64)}"',
    lambda make: f"    --hash=sha256:{make.of(HEX, 64)}",
    lambda make: f"github.com/pkg/errors v0.9.1 h1:{make.base64(32)}",
    lambda make: f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{make.base64(32)[:43]} dev@laptop",
    lambda make: f"-----BEGIN PUBLIC KEY-----\n{make.base64(48)}\n-----END PUBLIC KEY-----",
    lambda make: f'public_key = "{make.base64(32)}"',
    lambda make: f"cache_key = '{make.of(HEX, 32)}'",
    _image,
    _one_of("PASSWORD_FILE=/run/secrets/@@"),
    _one_of("private_key: ./certs/@@.pem"),
    _one_of("https://example.org:8443/docs/@@?page=2&user=a@example.org"),
    _one_of("ssh://git@example.org:22/@@.git"),
    _one_of("API_KEY=@@", "<your-api-key>", "your_api_key_here", "xxxxxxxxxxxx", "changeme", "...", ""),
    _one_of("postgres://user:@@@localhost/app", "password", "${DB_PASS}", "<password>", "****", "{password}"),
    _one_of(
        "password: @@", "${DB_PASSWORD}", "{{ vault_password }}", "${{ secrets.DB }}", "$DB_PASSWORD", "null"
    ),
    _one_of('token = os.environ["@@_TOKEN"]', "GITHUB", "SLACK"),
    _one_of("const apiKey = process.env.@@_API_KEY;", "OPENAI", "DEEPSEEK"),
    _one_of("def login(user: str, password: @@):", "str", "SecretStr", "Optional[str] = None"),
    _one_of("self.password = @@", "password", "hash_password(raw)", "config.db.password", "None"),
    _one_of("if password @@ confirmation:", "==", "!="),
    _one_of('url = base + "?token=" + token + "&key=" + @@'),
    _one_of("client.chat(max_tokens=@@, api_key=api_key)", "256", "4096", "128000"),
    _one_of(
        "The password @@.", "is required", "is stored as a hash", "must be 12 characters", "was incorrect"
    ),
    _one_of("@@", "密码必须至少8位，并且包含数字。", "请输入密码", "密码是否正确？", "密码使用 bcrypt 加密"),
    _one_of("Authorization: Bearer @@", "$TOKEN", "<token>", "${accessToken}", "YOUR_TOKEN"),
    _one_of("docker run -p 8080:80 mysql:8 && mkdir -p @@/build"),
    _one_of("pip install scikit-learn task-@@-runner-service sk-loading-spinner-container"),
]


@dataclass
class Case:
    log: Log
    secrets: list  # (kind, setting, value)
    look_alikes: list


def cases(seed):
    """One session for each setting and log format, each with every kind."""
    make = Maker(seed)
    for setting, place in SETTINGS.items():
        for version in (0, 4):
            case = Case(Log(version=version, id=f"session-{make.uuid()}").user("Hello"), [], [])
            for kind in KINDS:
                value, text = plant(kind, make)
                place(case.log, text, value, make)
                case.secrets.append((kind, setting, value))
            for look_alike in LOOK_ALIKES:
                case.look_alikes.append(text := look_alike(make))
                case.log.tool("bash", {}, text)
            yield case
