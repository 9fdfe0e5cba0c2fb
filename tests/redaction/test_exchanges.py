"""Secrets that have no form and no name, and that only the call or the question before them gives away."""

import base64
import io
import json
import textwrap

import pytest

from dsh_git import exports
from dsh_git.redaction import Rules, mask
from tests.support.logs import Log
from tests.support.secrets import characters, password, recoverable

HEX = "0123456789abcdef"
RULES = Rules(with_providers=False)


def scrubbed(log):
    export = exports.read(io.BytesIO(log.text().encode()))
    found = exports.scrub(export, RULES).findings
    assert exports.scrub(export, RULES).findings == []
    return json.dumps([*export.logs[0].events]), found


def ran(command, output):
    return Log().user("Go").tool("bash", {"command": command}, output)


@pytest.mark.parametrize(
    "command",
    [
        "printenv PAYMENT_SECRET",
        'echo "${DEPLOY_TOKEN}"',
        "cd app && cat config/credentials/production.key",
        "sudo cat /run/secrets/database",
        "docker compose exec db printenv MYSQL_ROOT_PASSWORD",
        "kubectl -n shop get secret db -o jsonpath='{.data.pw}' | base64 -d; echo",
        "az keyvault secret show --name db --query value -o tsv",
        "aws ssm get-parameter --name /db --with-decryption --query Parameter.Value",
        "op read op://shop/db/field",
        "gh auth token 2>/dev/null",
        "terraform output -raw admin_password",
        "openssl rand -base64 24",
        'echo "$(gh auth token)"',
        "docker exec app sh -c 'echo $DB_PASSWORD'",
        "curl -s localhost/login | jq -r .access_token",
        "cat token.txt | sudo tee /etc/copy",
        "git status --short; printenv API_KEY",
        "python3 -c 'import secrets; print(secrets.token_hex())'",
        "tr -dc a-z0-9 < /dev/urandom | head -c 20",
        "ls > /dev/null && printenv API_KEY",
        "printenv API_KEY && ls > /dev/null",
    ],
)
def test_the_output_of_a_command_that_prints_a_secret_goes_wherever_it_stands(command):
    for secret in (password(), characters(32, HEX), characters(24)):
        text, _ = scrubbed(ran(command, f"{secret}\n").assistant(["I got ", secret[:4], secret[4:], " back"]))

        assert secret not in text and not recoverable(secret, text) and " back" in text


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("printenv PATH", "/usr/bin:/opt/x86_64/bin"),
        ("printenv API_KEY | sha256sum | cut -c1-32", characters(32, HEX)),
        ("TOKEN=$(openssl rand -hex 16); git rev-parse HEAD", characters(40, HEX)),
        ("openssl rand -hex 16 > master.key && git rev-parse HEAD", characters(40, HEX)),
        ("echo ${#API_KEY}", "2048"),
        ("cat master.key", "cat: master.key: No such file or directory\n[exit code: 1]"),
        ("cat src/token.py", "import re\nPATTERN\nbase64url"),
        ("cat deploy_key.pub", characters(32)),
        ("ls; printenv API_KEY", "README\nsha256.c\nv1.2.3"),
        ("kubectl get secrets -o jsonpath='{.items[*].metadata.name}'", "registry-login-2"),
        ("cat bin/rotate-token", "#!/bin/bash\nmain\ndone"),
        ("cat docs/auth.txt", "Overview\nUsage\nLimits"),
        ("git branch --show-current; git rev-parse HEAD; cat .token", f"fix-oauth2\n{characters(40, HEX)}"),
        ("echo $DB_PASSWORD | psql -At -c 'select name from t'", "orders"),
        ("printenv DEPLOY_TOKEN || echo absent", "absent"),
        ("echo $SSH_AUTH_SOCK", f"/tmp/ssh-{characters(12)}/agent.4711"),
    ],
)
def test_other_output_stays(command, output):
    assert scrubbed(ran(command, output))[1] == []


def test_a_printed_word_goes_only_where_it_is_the_secret():
    log = ran("cat /run/secrets/db_password", "bookshop\n").user("Now build the bookshop package")

    text, _ = scrubbed(log)

    assert text.count("bookshop") == 1 and "build the bookshop package" in text


def test_a_key_file_that_the_read_tool_shows():
    secret = characters(32, HEX)
    meta = {"meta": {"lines": [{"number": 1, "text": secret}]}}
    log = (
        Log()
        .user("Go")
        .tool("read", {"file_path": "config/master.key"}, f"<content>\n1: {secret}\n</content>", **meta)
    )

    assert not recoverable(secret, scrubbed(log)[0])


@pytest.mark.parametrize(
    "question",
    [
        "What is the sudo password?",
        "**Please paste the API key for api.example.com.** I will not store it.",
        "请提供数据库密码：",
    ],
)
def test_the_answer_to_a_question_about_a_secret(question):
    def asked(answer):
        return scrubbed(Log().user("Deploy").assistant([question]).user(answer))

    assert password() not in asked(password())[0]
    assert asked("skip that step")[1] == asked("continue")[1] == []


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which model should I use to count tokens?", "gpt-4o-mini"),
        ("Which commit broke the password check?", "3fa9c1e"),
        ("What version should I pin?", "v2.14.0-rc1"),
        ("What is the variable for the API key?", "S3_API_KEY"),
    ],
)
def test_the_answer_to_another_question_stays(question, answer):
    assert scrubbed(Log().user("Go").assistant([question]).user(answer))[1] == []


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("aws ssm get-parameter --name /a --with-decryption", '{\n  "Name": "/a",\n  "Value": "@@"\n}'),
        ("vault kv get secret/a", "Key  Value\n---  -----\ndb   @@"),
        ('echo "using $API_KEY"', "using @@"),
    ],
)
def test_a_secret_within_a_printers_own_layout(command, output):
    assert not recoverable(characters(24), scrubbed(ran(command, output.replace("@@", characters(24))))[0])


def test_what_is_typed_into_a_password_field():
    def typed(element):
        return scrubbed(
            Log().user("Log in").tool("browser_type", {"element": element, "text": password()}, "ok")
        )[0]

    assert password() not in typed("Password box") and password() in typed("Forgot password email")


def test_check_needs_no_repository_to_find_it(repo):
    log = ran("printenv PAYMENT_SECRET", secret := password())
    repo.write({"../session.json": log.text()})

    repo.dsh("check", "session.json", cwd="..", status=1)
    repo.dsh("redact", "session.json", cwd="..")

    assert secret not in repo.read("../session.json")


@pytest.mark.parametrize("length", range(215, 220))
def test_a_piece_of_a_secret_cannot_match_across_two_texts(length):
    edge = "-----{} OPENSSH PRIVATE KEY-----"
    body = "\n".join(textwrap.wrap(characters(length), 70))
    key = f"{edge.format('BEGIN')}\n{body}\n{edge.format('END')}\n"
    encoded = base64.b64encode(key.encode()).decode()

    assert encoded not in str(mask([f"signing_key: {encoded}", "some text", edge.format("END")], RULES))
