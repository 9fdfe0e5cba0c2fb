"""The examples in the tables of rules, and the passwords that common generators make."""

import json
import random
import re
import shlex
import string
import uuid

import pytest

from dsh_git.patterns import linear
from dsh_git.redaction import Rules, assignments, mask, rulings
from dsh_git.redaction.sites import Site
from tests.support import shapes
from tests.support.secrets import characters, password

RULES = Rules(with_providers=False)


def filled(example):
    return example.replace("@@", password()).replace("@K", characters(32))


def sites(example):
    text = filled(example).encode()
    return [Site(text, *match.span()) for match in linear(assignments.RULES[0].trigger).finditer(text)]


def is_altered(example):
    return mask(filled(example), RULES) != filled(example)


@pytest.mark.parametrize("form", assignments.FORMS, ids=lambda form: form.name)
def test_a_form_finds_its_example_and_spares_its_look_alike(form):
    assert form in [found[0] for found in map(assignments.secrets_at, sites(form.finds)) if found]
    assert is_altered(form.finds) and not is_altered(form.spares)


@pytest.mark.parametrize("ruling", rulings.RULINGS, ids=lambda ruling: ruling.name)
def test_a_ruling_decides_its_example_and_the_contrast_comes_out_the_other_way(ruling):
    candidates = [
        found for site in sites(ruling.example) for form in assignments.FORMS for found in form.read(site)
    ]

    assert ruling.name in [rulings.decide(found).name for found in candidates]
    assert (is_altered(ruling.example), is_altered(ruling.contrast)) == (
        ruling.is_secret,
        not ruling.is_secret,
    )


def drawn(alphabet, length):
    return lambda chance: "".join(chance.choices(alphabet, k=length))


def shaped(shape):
    return lambda chance: shapes.make(shape, chance)


LETTERS_AND_DIGITS = shapes.ALPHANUMERIC
GENERATORS = {
    "terraform": drawn(LETTERS_AND_DIGITS + "!@#$%&*()-_=+[]{}<>:?", 16),
    "django": drawn(string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
    "wordpress": shaped("<wp:64>"),
    "all punctuation": drawn(LETTERS_AND_DIGITS + string.punctuation, 24),
    "password manager": drawn(LETTERS_AND_DIGITS + "!@#$%^&*", 14),
    "browser": drawn(LETTERS_AND_DIGITS, 15),
    "keychain": shaped("<lower:6>-<lower:2><digits:1><lower:3>-Q<lower:5>"),
    "base64": shaped("<b64:24>"),
    "hex": shaped("<hex:32>"),
    "url-safe": shaped("<url:43>"),
    "uuid": lambda chance: str(uuid.UUID(int=chance.getrandbits(128), version=4)),
    "diceware": lambda chance: chance.choice(" -.").join(chance.sample(shapes.WORDS, 5)),
}
SETTINGS = {
    "env": lambda value: f"PORT=80\nDB_PASSWORD={shlex.quote(value)}\nDEBUG=1\n",
    "dotenv": lambda value: "SECRET_KEY={}\n".format(
        shlex.quote(value) if re.search("^[`\"']| ", value) else value
    ),
    "yaml": lambda value: "db:\n  password: '{}'\n".format(value.replace("'", "''")),
    "plain yaml": lambda value: (
        f"password: {value if re.fullmatch(r'[A-Za-z0-9][^ ]*[^: ]', value) else json.dumps(value)}\n"
    ),
    "json": lambda value: json.dumps({"user": "app", "password": value}),
    "code": lambda value: f"SECRET_KEY = {value!r}\n",
}


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.slow
def test_a_thousand_generated_passwords_all_go_whole(generator):
    chance = random.Random(generator)
    made = [GENERATORS[generator](chance) for _ in range(1000)]
    left = []
    for setting in SETTINGS.values():  # Each is scanned apart, so that one cannot help another.
        texts, skeleton = [*map(setting, made)], re.sub(r"[\"']|VALUE", "", setting("VALUE"))
        for before, after in zip(texts, mask(list(texts), RULES), strict=True):
            if re.sub(r"[\"']|\[REDACTED:[a-z-]+:\d+\]", "", after) != skeleton:
                left.append((before, after))

    assert left == []


@pytest.mark.parametrize(
    "value", ["ocOx<WG:1_c_(Lgn", "ql[T=MkdFmjbKW(g", "s@s#{s?YUV#!IM}h", "gurhryesgcSbhqk"]
)
def test_a_generated_password_that_starts_as_code_or_a_template_does_goes(value):
    assert mask([f"password: {value}\n"], RULES) == ["password: [REDACTED:password:1]\n"]


def test_a_type_named_after_its_key_stays_and_a_password_made_so_goes():
    texts = ['{"deploy_key": "DeployKeyEvent"}', '{"db_password": "DbPasswordWinter"}']

    assert ["REDACTED" in text for text in mask(texts, RULES)] == [False, True]


def test_a_shell_word_with_a_backslash_before_its_inner_quote_goes_whole():
    (text,) = mask([f"DB_PASSWORD={shlex.quote(password() + chr(92) + chr(39) + 'tail')} DEBUG=1"], RULES)

    assert "tail" not in text and text.endswith(" DEBUG=1")
