"""False findings in real text that holds no secret: python -m tests.bench.real_text FOLDER [--tuning]

It downloads packages from npm, PyPI and Debian into FOLDER. Each kind of text has two halves, of different
packages. The rules are tuned on the first, which --tuning measures and lists. The second is reported.
A package's tests and examples are left out, since they hold made-up secrets.
"""

import argparse
import gzip
import random
import re
import subprocess
import sys
from pathlib import Path

from dsh_git.redaction import Redactor, Rules, mask

MOST_BYTES = 6_000_000  # Of each kind, shared out among its packages.
SKIPPED = re.compile(r"(?i)(^|[/_.-])(tests?|testdata|testing|specs?|examples?|fixtures?|__tests__|ci)[/_.-]")
CODE = r"(?<!\.min)\.(m?js|tsx?)$"
# kind: (which files, the packages to tune on, the packages to report)
KINDS = {
    "JavaScript and TypeScript": (
        CODE,
        "npm:mongodb@6.8.0 npm:next-auth@4.24.7 npm:mysql2@3.11.0 npm:parse-server@7.2.0 npm:ssh2@1.15.0"
        " npm:@supabase/auth-js@2.64.4 npm:typeorm@0.3.20 npm:npm@10.8.2"
        " npm:tedious@18.3.0 npm:@azure/msal-common@14.14.0 npm:nodemailer@6.9.14 npm:oidc-provider@8.5.1"
        " npm:sequelize@6.37.3 npm:amazon-cognito-identity-js@6.3.12",
        "npm:pg@8.12.0 npm:ioredis@5.4.1 npm:ldapjs@3.0.7 npm:keycloak-js@25.0.2 npm:mongoose@8.5.1"
        " npm:openid-client@5.6.5 npm:knex@3.1.0",
    ),
    "Minified bundles": (
        r"[.-]min\.js$|-bundle\.js$|-compat\.js$|standalone\.js$",
        "npm:auth0-js@9.26.1 npm:swagger-ui-dist@5.17.14 npm:firebase@10.12.4 npm:parse@5.3.0"
        " npm:aws-sdk@2.1660.0 npm:ali-oss@6.20.0",
        "npm:redoc@2.1.5 npm:oidc-client@1.11.5 npm:openpgp@5.11.2"
        " npm:@okta/okta-auth-js@7.7.0 npm:mqtt@5.9.0 npm:leancloud-storage@4.15.2",
    ),
    "Translations": (
        r"\.po$|(locales?|localization|i18n|languages|lang|labels)/.*\.(ya?ml|json|properties|js|php|inc)$",
        "pypi:django-allauth==0.63.6 deb:redmine npm:@okta/okta-signin-widget@7.20.1 deb:roundcube-core"
        " npm:generator-jhipster@8.6.0",
        "pypi:Flask-Security-Too==5.4.3 pypi:wagtail==6.1.3 npm:@payloadcms/translations@3.0.0"
        " deb:dokuwiki npm:auth0-lock@12.5.1",
    ),
    "Sign-in libraries": (
        CODE + r"|\.py$",
        "npm:passport-local-mongoose@8.0.0 npm:better-auth@1.0.0 pypi:django-allauth==0.63.6"
        " npm:supertokens-node@20.0.2 pypi:Authlib==1.3.1 npm:@auth/core@0.34.2 npm:lucia@3.2.0"
        " npm:@clerk/backend@1.6.1 npm:@simplewebauthn/server@10.0.1 pypi:fastapi-users==13.0.0"
        " npm:@aws-amplify/auth@6.3.13 pypi:social-auth-core==4.5.4 npm:stytch@11.2.0 npm:otplib@12.0.1"
        " pypi:djoser==2.2.3",
        "npm:@workos-inc/node@7.21.0 npm:express-openid-connect@2.17.1 npm:@nhost/hasura-auth-js@2.5.4"
        " npm:@node-saml/node-saml@5.0.0 pypi:django-oauth-toolkit==2.4.0 pypi:msal==1.30.0"
        " pypi:python-keycloak==4.2.2 pypi:flask-praetorian==1.6.0",
    ),
    "Their translations": (
        r"\.po$|(locales?|localizations?|i18n|translations|dictionaries)/.*\.(m?js|json|properties)$|/\w\w-\w\w\.m?js$",
        "npm:@clerk/localizations@2.5.7 npm:@supabase/auth-ui-shared@0.1.8",
        "npm:@aws-amplify/ui@6.0.17 npm:@ory/elements@0.3.0"
        " pypi:djoser==2.2.3 pypi:django-two-factor-auth==1.16.0 pypi:dj-rest-auth==6.0.0",
    ),
    "Go": (
        r"\.go$",
        "deb:golang-golang-x-crypto-dev deb:golang-github-go-sql-driver-mysql-dev"
        " deb:golang-github-minio-minio-go-v7-dev deb:golang-github-xanzy-go-gitlab-dev"
        " deb:golang-golang-x-oauth2-dev deb:golang-github-jackc-pgconn-dev"
        " deb:golang-mongodb-mongo-driver-dev"
        " deb:golang-github-gophercloud-gophercloud-dev deb:golang-github-go-git-go-git-dev"
        " deb:golang-github-lib-pq-dev deb:golang-github-go-ldap-ldap-dev"
        " deb:golang-github-google-go-github-dev deb:golang-k8s-client-go-dev",
        "deb:golang-github-gomodule-redigo-dev deb:golang-github-digitalocean-godo-dev"
        " deb:golang-github-docker-distribution-dev deb:golang-github-prometheus-common-dev"
        " deb:golang-github-denisenkom-go-mssqldb-dev",
    ),
    "Rust": (
        r"\.rs$",
        "deb:librust-openssl-dev deb:librust-reqwest-dev deb:librust-git2-dev deb:librust-syn-dev"
        " deb:librust-tokio-postgres-dev deb:librust-sequoia-openpgp-dev"
        " deb:librust-rustls-dev deb:librust-cargo-dev deb:librust-curl-dev deb:librust-url-dev"
        " deb:librust-ring-dev deb:librust-nettle-dev deb:librust-postgres-protocol-dev",
        "deb:librust-hyper-dev deb:librust-native-tls-dev deb:librust-rusqlite-dev deb:librust-ureq-dev"
        " deb:librust-tokio-dev",
    ),
    "Java": (
        r"\.java$",
        "npm:react-native@0.70.15 npm:@react-native-firebase/auth@20.3.0 npm:react-native-keychain@8.2.0"
        " jdk:java.base/(sun|javax|java)/security",
        "npm:cordova-android@13.0.0 npm:react-native-app-auth@7.2.0 npm:@capacitor/android@6.1.1"
        " jdk:java.naming|java.security|jdk.security|java.sql|java.management",
    ),
    "Helm and Compose": (
        r"\.(ya?ml|tpl)(\.ejs|\.j2)?$",
        "pypi:molecule==24.7.0 pypi:tutor==18.1.2 pypi:nebari==2024.7.1 pypi:nvflare==2.4.1",
        "pypi:zenml==0.60.0 pypi:determined==0.34.0 pypi:skypilot==0.6.0 pypi:tutor-contrib-aspects==1.0.0",
    ),
    "Lock files": (
        r"\.lock$|-lock\.(json|yaml)$|shrinkwrap\.json$|go\.sum$",
        "npm:firebase-tools@11.30.0 pypi:jupyterlab==4.2.4 deb:golang-golang-x-crypto-dev",
        "npm:netlify-cli@17.33.4 pypi:jupyterlab==3.6.7 deb:golang-github-go-git-go-git-dev",
    ),
    "Chinese docs": (
        r"zh.*\.(gz|html|md)$",
        "deb:manpages-zh deb:debian-reference-zh-cn",
        "deb:debian-handbook deb:debian-faq-zh-cn deb:installation-guide-amd64 deb:maint-guide-zh-cn",
    ),
    "Test logs": (
        r"\.log$",
        "log:test_urllib2 log:test_netrc log:test_tokenize log:test_hashlib log:test_http_cookies"
        " log:test_email"
        " log:test_argparse log:test_getpass log:test_typing",
        "log:test_secrets log:test_hmac log:test_http_cookiejar log:test_urlparse log:test_zipfile"
        " log:test_pwd"
        " log:test_configparser log:test_unittest log:test_datetime",
    ),
}
FETCH = {
    "npm": 'npm pack --silent "$1" && tar xf *.tgz',
    "pypi": f'{sys.executable} -m pip download -q --no-deps "$1" && '
    f"for f in *; do tar xf $f 2>/dev/null || {sys.executable} -m zipfile -e $f .; done",
    "deb": 'apt-get download -qq "$1" && dpkg -x *.deb .',
    "jdk": "apt-get download -qq openjdk-17-source && dpkg -x *.deb all && "
    f"{sys.executable} -m zipfile -e $(find all -type f -name src.zip) . && "
    'find . -type f | grep -Ev "$1" | xargs rm',
    "log": f'{sys.executable} -m test -v "$1" > run.log 2>&1; true',
}


def fetched(folder, source):
    registry, _, name = source.partition(":")
    if not (place := folder / re.sub(r"\W+", "-", source)).exists():
        place.mkdir(parents=True)
        if subprocess.run(
            ["sh", "-c", FETCH[registry], "sh", name], cwd=place, capture_output=True
        ).returncode:
            print(f"cannot fetch {source}", file=sys.stderr)
    return place


def texts_of(place, pattern, most):
    names = sorted(str(path.relative_to(place)) for path in place.rglob("*") if path.is_file())
    random.Random(0).shuffle(names)
    for name in (name for name in names if re.search(pattern, name) and not SKIPPED.search(name)):
        data = (place / name).read_bytes()
        data = (gzip.decompress(data) if name.endswith(".gz") else data).partition(b"#[cfg(test)]")[0][:most]
        yield name, data.decode(errors="replace")
        if (most := most - len(data)) <= 0:
            return


def _each_line(text, prefix):
    return "".join(f"{prefix(number)}{line}\n" for number, line in enumerate(text.split("\n"), start=1))


# How a session shows a file.
SHOWN = {
    "As it is": lambda name, text: text,
    "`read`": lambda name, text: (
        f"<path>{name}</path>\n<content>\n{_each_line(text, '{}: '.format)}</content>"
    ),
    "`grep -rn`": lambda name, text: _each_line(text, lambda number: f"./{name}:{number}:"),
    "`git diff`": lambda name, text: f"+++ b/{name}\n@@ -0,0 +1,9 @@\n{_each_line(text, lambda _: '+')}",
}


def measure(texts, *, verbose):
    """One package is one session. A finding has spread if it is replaced in a file where it is not found."""
    redactor, spread, shown = Redactor(Rules()), set(), set()
    redactor.read(texts)
    for text in texts if redactor.settle() else ():
        after, secrets = redactor.rewrite(text)
        if secrets and after.count("[REDACTED:") > mask(text, Rules()).count("[REDACTED:"):
            spread |= set(secrets[:1])
        kept, position = re.split(r"(\[REDACTED:[\w-]+:\d+\])", after) if verbose else [], 0
        for before, placeholder, following in zip(kept[::2], kept[1::2], kept[2::2], strict=False):
            start = position + len(before)
            position = text.find(following[:80], start + 1) if following else len(text)
            if placeholder not in shown:
                shown.add(placeholder)
                value = text[start:position][:60]
                print(f"  x{after.count(placeholder)} {before[-60:]!r} «{value}» {following[:20]!r}")
    return len(redactor.numbers), len(spread)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", default="", help="a pattern for the kinds to measure")
    options = parser.parse_args()
    print(
        f"| Text | Megabytes | {' | '.join(SHOWN)} | Most in a megabyte | That spread |\n" + "|---" * 8 + "|"
    )
    for kind, (pattern, *halves) in KINDS.items():
        if not re.search(options.only, kind):
            continue
        sources = halves[not options.tuning].split()
        size, found, spread = 0, dict.fromkeys(SHOWN, 0), 0
        for source in sources:
            files = [*texts_of(fetched(options.folder, source), pattern, MOST_BYTES // len(sources))]
            size += sum(len(text.encode()) for _, text in files) / 1e6
            for way, show in SHOWN.items():
                is_listed = options.tuning and way == "As it is"
                counts = measure([show(*file) for file in files], verbose=is_listed)
                found[way] += counts[0]
                spread += counts[1] * (way == "As it is")
        rate = max(found.values()) / max(size, 0.01)
        print(
            f"| {kind} | {size:.1f} | {' | '.join(map(str, found.values()))} | {rate:.1f} | {spread} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
