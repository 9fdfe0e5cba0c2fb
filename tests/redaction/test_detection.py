"""Each template holds @@ where a made-up value goes."""

import base64
import json
import re

import pytest

from dsh_git.config import Policy, TeamRule
from dsh_git.redaction.redactor import Rules, mask
from tests.bench.corpus import HEX, Maker
from tests.support.secrets import characters, recoverable, token

MADE_UP = [
    "Tr0ub4dor&3",
    "hunter2",
    "P@ssw0rd!",
    "Summer2026",
    "correct-horse-battery-9",
    "qwerty123",
    "Wang@123456",
    "s3cr3t.p4ss",
    "x9$Kq#2mLp!",
    "Admin#2024",
    "MyDogRex_77",
    "5up3r5ecre7",
]
MACHINE = [
    characters(32, HEX),
    characters(40),
    Maker(1).uuid(),
    Maker(2).base64(30),
    Maker(3).base64(32),
    characters(20),
]

NAMED = """\
DB_PASSWORD=@@
export MYSQL_PWD="@@"
set APP_SECRET=@@
PGPASSWORD='@@' psql -h db
docker run -e REDIS_PASS=@@ -d redis
      - POSTGRES_PASSWORD=@@
+JWT_SECRET=@@
.env:12:ADMIN_PASSWORD=@@
    12\tsecret_key_base: @@
  password: "@@"  # rotate
  api-key: '@@'
password: |\\n  @@
password = @@
db.password: @@
{'passwd': '@@', 'port': 3}
settings["api_key"] = "@@"
private static final String DB_PASSWORD = "@@";
const API_SECRET: &str = "@@";
var password string = "@@"
:password => '@@',
$db_pass = '@@';
connect(host="db", password="@@")
const key = process.env.SECRET_KEY || '@@';
#define WIFI_PASSWORD "@@"
<apiKey>@@</apiKey>
<property name="password" value="@@"/>
<name>db.password</name>\\n  <value>@@</value>
<user username="tomcat" password="@@" />
{"name": "DB_PASSWORD", "value": "@@"}
["--password", "@@"]
{"appsecret":"@@"}
tool --client-secret=@@ --verbose
java -Djavax.net.ssl.keyStorePassword=@@ -jar app.jar
kubectl create secret generic db --from-literal=password=@@
aws configure set aws_secret_access_key "@@"
requirepass @@
**Password:** `@@`
| password | @@ |
Password: @@
ALTER USER app WITH PASSWORD '@@';
amqp://guest:@@@rabbit:5672/
git clone https://oauth2:@@@gitlab.example.org/a.git
jdbc:oracle:thin:scott/@@@db:1521/orcl
curl --user "me:@@" https://example.org
mysqldump -uroot -p'@@' shop
redis-cli -h cache -a '@@' ping
docker login -u me -p '@@' registry
echo "@@" | docker login --password-stdin
requests.get(url, auth=("me", "@@"))
my password is @@
The root password is "@@".
I changed the password to @@ yesterday
use password @@ for that
the wifi password's @@.
The password for admin@example.org is: @@
You can use @@ as the password.
数据库密码是 @@
密码为@@。
服务器密码：@@
把密码改成@@吧
root 的 password 是 @@
口令 @@
账号密码是 admin/@@""".split("\n")
MACHINE_ONLY = """\
api_key: str = Field(default="@@")
+const apiKey =\\n+  "@@";
12: - name: DB_PASSWORD\\n13:   value: @@
"Authorization": "Bearer " + "@@"
{"ParameterKey":"DBPassword","ParameterValue":"@@"}
token: @@
STRIPE_KEY=@@
X-Auth-Token: @@
PRIVATE-TOKEN: @@
{"Authorization": "Token @@"}
headers = {"Authorization": f"Bearer @@"}
Set-Cookie: sid=@@; Path=/; HttpOnly
https://example.org/cb?code=1&client_secret=@@&x=1
https://maps.example.org/api?key=@@
//registry.example.org/:_authToken=@@
DefaultEndpointsProtocol=https;AccountName=a;AccountKey=@@;EndpointSuffix=core
Secret Access Key: @@
AccessKeySecret: @@
here is my API key: @@
the token is @@
我的密钥是@@，
API_KEY_STAGING=@@""".split("\n")
WORDS_ONLY = [
    "DB_PASSWORD=@@",
    "password: @@",
    'password = "@@"',
    "[db]\npassword = @@",
    "my password is @@.",
    "mysql -u root -p@@",
    "redis://:@@@cache",
    "密码是@@。",
    "run --password @@",
]


def redacted(text, **rules):
    return mask(text, Rules(**rules))


def missed(template, values):
    texts = {value: template.replace("\\n", "\n").replace("@@", value, 1) for value in values}
    return [value for value, text in texts.items() if recoverable(value, redacted(text), min(6, len(value)))]


@pytest.mark.parametrize("template", NAMED)
def test_any_value_is_found(template):
    assert missed(template, MADE_UP + MACHINE) == []


@pytest.mark.parametrize("template", MACHINE_ONLY)
def test_a_generated_value_is_found(template):
    assert missed(template, MACHINE) == []


@pytest.mark.parametrize("template", WORDS_ONLY)
def test_a_plain_word_is_found_where_the_place_leaves_no_doubt(template):
    assert missed(template, ["swordfish", "letmein", "correcthorsebatterystaple"]) == []


KEPT = """\
password = forms.CharField(label="Password")
gh secret set API_KEY --repo acme/app
secrets: inherit
--- PASS: TestLogin2FA (0.00s)
image: bitnami/sealed-secrets:v0.24.5
'password' => 'required|string'
The token is base64-encoded.
password = password
password = getpass.getpass("Password: ")
self.api_key = api_key or os.getenv("OPENAI_API_KEY")
def connect(user, password=None):
token = tokens[index + 1]
password: str = Field(min_length=8)
  password: string;
  apiKey?: string
password: Password
  secret: config.auth.secret,
connect(password=db_password, token=token2)
if (token === "eof") return
query = "password=" + quote(password) + "&user=" + user
print(f"token={token}")
log.info("password: %s", masked)
label = {"password": "Enter your password"}
PASSWORD_MIN_LENGTH = 12
TOKEN_URL = "https://example.org/oauth2/token"
API_KEY_HEADER = "X-Api-Key"
SECRET_ENV = "APP_SECRET_KEY"
secretName: my-app-tls
password_hash = "pbkdf2_sha256"
max_tokens=4096
tokenizer = "bert-base-uncased"
pad_token = "<pad>"
"token": "keyword.control"
PWD=/home/dev/app
--- PASS: TestLogin (0.02s)
tests: 12 passed, pass rate 100%
credentials: 'same-origin'
id-token: write
key = "user:1234:profile"
Idempotency-Key: 0b0e7c5e-6f3a-4b1e-9a54-3d1c2f7e8a90
primary_key=True
mysql -u root -p shop
git@github.com:owner/repo.git
http://localhost:3000/@vite/client
The password is hashed with bcrypt before it is stored.
Reset your password to continue.
The token is valid for 3600 seconds.
Use the --password option to set it.
password: the password of the account
-----BEGIN RSA PRIVATE KEY----- starts a key file
密码长度为8到16位
修改密码后需要重新登录
token 过期时间为 7200 秒
password=[REDACTED:password:12]""".split("\n")


@pytest.mark.parametrize("text", KEPT)
def test_ordinary_text_is_untouched(text):
    assert redacted(text) == text


def test_the_same_value_gets_the_same_number_and_the_text_around_it_stays():
    text = f"a={token(1)}, b=({token(2)}), 再用{token(1)}吧 [REDACTED:password:4]"

    assert redacted(text) == (
        "a=[REDACTED:github-pat:5], b=([REDACTED:github-pat:6]), "
        "再用[REDACTED:github-pat:5]吧 [REDACTED:password:4]"
    )


def test_json_inside_a_string_stays_json():
    arguments = json.dumps({"password": 48291736, "note": f'é\n"{token()}"\\', "pin": "48291736"})

    assert json.loads(redacted(arguments)) == {
        "password": "[REDACTED:password:1]",
        "note": 'é\n"[REDACTED:github-pat:2]"\\',
        "pin": "[REDACTED:password:1]",
    }


def test_the_first_of_two_equal_keys_inside_a_string_is_scanned():
    assert token() not in redacted(f'{{"a": "{token()}", "a": "x"}}')


@pytest.mark.parametrize("marker", ["kingfisher:ignore", "gitleaks:allow", "pragma: allowlist secret"])
def test_an_allow_marker_in_session_text_is_ignored(marker):
    value = "shp" + "at_" + characters(32, HEX)

    assert value not in redacted(f"{value} # {marker}")


def test_a_kubernetes_secret_is_found_and_so_is_its_decoded_value():
    value = "plum-Tree-88"
    manifest = f"apiVersion: v1\ndata:\n  db: {base64.b64encode(value.encode()).decode()}\nkind: Secret\n"

    assert redacted([manifest, f"got {value}"]) == [
        "apiVersion: v1\ndata:\n  db: [REDACTED:kubernetes-secret:1]\nkind: Secret\n",
        "got [REDACTED:kubernetes-secret:1]",
    ]


@pytest.mark.parametrize("kept", [slice(None), slice(0, 4), slice(3, None)], ids=["whole", "head", "tail"])
def test_a_private_key_is_found_even_if_the_host_cut_it(kept):
    body = [Maker(seed).base64(48) for seed in range(5)] + [Maker(9).base64(10)]
    lines = [f"-----BEGIN EC {'PRIVATE'} KEY-----", *body, f"-----END EC {'PRIVATE'} KEY-----"][kept]

    for joined in (
        "\n".join(lines),
        " ".join(lines),
        "\n".join(f"key.pem:{n}:{line}" for n, line in enumerate(lines)),
    ):
        assert not any(recoverable(line, redacted(joined)) for line in body)


def test_known_values_are_matched_exactly_and_trivial_ones_are_not():
    known = frozenset(["marmalade", "postgres", "true", "assistant"])
    event = {"role": "assistant", "text": "marmalade on postgres is true; marmalades are not"}

    assert mask(event, Rules(known=known)) == {
        "role": "assistant",
        "text": "[REDACTED:known-value:1] on postgres is true; marmalades are not",
    }


def test_a_default_password_is_removed_where_it_is_one_and_nowhere_else():
    assert (
        redacted("postgres://postgres:postgres@db and postgres")
        == "postgres://postgres:[REDACTED:url-password:1]@db and postgres"
    )


def test_policy_adds_rules_and_allows_values_but_never_a_known_one():
    policy = Policy(rules=(TeamRule("acme", r"工号(\d{6})"),), allow=(token(1), token(2)))

    assert redacted(f"工号123456 {token(1)} {token(2)}", policy=policy, known=frozenset([token(2)])) == (
        f"工号[REDACTED:acme:1] {token(1)} [REDACTED:github-pat:2]"
    )


def test_a_forged_placeholder_hides_nothing():
    value = "sk-" + characters(32, HEX)

    assert not recoverable(value, redacted(f"[REDACTED:{value}:1]"))
    assert value[3:] not in redacted(f"[REDACTED:password:1]{value}")


@pytest.mark.parametrize(
    "template",
    [
        '<string name="api_key">@K</string>',
        "gh secret set DEPLOY_TOKEN --body @K",
        "$ echo $API_TOKEN\n@K",
        'API_KEYS = ["@O", "@K"]',
        'jwt.sign(payload, "@K")',
        'jwt.encode(claims, "@W", algorithm="HS256")',
        "new mysqli('localhost', 'app', '@W', 'shop')",
        'app.use(cookieParser("@W"))',
        '{"kty":"EC","d":"@K"}',
        '~ password = "@O" -> "@W"',
        "page.getByLabel('Password').fill('@W')",
        "A temporary password is generated for root@localhost: @W",
        "username,password\nadmin,@W",
        "DB_PASSWORD=abc,@W",
        'getConnection(url, "root", "@W")',
        "| 密码 | @W |",
        'DB_PASSWORD="@K[REDACTED:password:1]"',
    ],
)
def test_a_value_that_speaks_for_itself_is_found_near_its_name(template):
    key, word = characters(32), "Lukoduti5847"

    text = redacted(template.replace("@K", key).replace("@O", characters(32, seed=1)).replace("@W", word))

    assert key not in text and word not in text


def test_short_and_numeric_secrets_are_found_in_event_data():
    value = [{"name": "DB_PASSWORD", "value": "k9#Zq"}, ["mysql", "-pq7#Xa"], {"password": 83920174653}]

    assert not re.search("k9#Zq|q7#Xa|8392", json.dumps(redacted(value)))


def test_a_random_value_with_a_name_of_its_own_is_not_its_neighbours_secret():
    text = f"api_key=None request={characters(24)}"

    assert redacted(text) == text
