"""The commands and files whose bare contents are a secret."""

import posixpath
import re
from collections.abc import Iterator

from dsh_git.redaction import names
from dsh_git.system import shell

# Most commands have none of these, and are not parsed.
_HINT = re.compile(
    r"(?i)key|token|secret|pass|pwd|cred|auth|rand|uuid|vault|decrypt|pwgen|diceware|\bop\b|\bbw\b|\bsops\b|gpg|\bage\b|openssl"
)
# Each is matched at the start of a command, without its program's directory.
_PRINTERS = (
    # Vaults and keychains
    r"vault (kv get|read|print token|token create)|op (read|item get)|bw get|(doppler|infisical) secrets get",
    r"(go)?pass (show|generate|[\w.-]+/)|sops .*--extract|ansible-vault view",
    r"(gpg2?|age|sops) (.* )?(-[a-z]*d|--decrypt|decrypt)\b|openssl (enc|aes|pkeyutl)\S* (.* )?-d"
    r"|systemd-creds (cat|decrypt)",
    r"security find-\w+-password|secret-tool lookup|keyring get|git credential",
    # Clouds
    r"aws .*(get-secret-value|--with-decryption|get-login-password|kms decrypt)",
    r"gcloud .*(secrets versions access|print-\w+-token)",
    r"az .*(keyvault secret show|keys list|get-access-token)",
    r"(kubectl|oc) .*(get secrets?\b.*\.data\b|create token)",
    r"(?i:Get-(Secret|Az(KeyVaultSecret|AccessToken|StorageAccountKey)|SECSecretValue))( |$)",
    r"(?i:(Get-SSMParameter\w* .*-WithDecryption|ConvertFrom-SecureString .*-AsPlainText))",
    # A tool's own token
    r"(gh|glab|heroku|fly|flyctl) auth[ :]token|oc whoami (-t|--show-token)",
    r"argocd admin initial-password|dotnet user-secrets list|redis-cli .*(?i:config get (requirepass"
    r"|masterauth))",
    r"kubeadm token|docker swarm join-token",
    # Generators
    r"openssl rand|(pwgen|apg|diceware|xkcdpass|makepasswd)\b|wg gen(key|psk)|gpg .*--gen-random",
    r"(rails|rake) secret|mix phx.gen.secret|php artisan key:generate|(head|dd|od|xxd|cat) .*/dev/u?random",
    r"python[\d.]* -c .*(token_(hex|urlsafe)|urandom|generate_key|random_secret_key)",
    r"(node|ruby|php) -[epr] .*(randomBytes|SecureRandom|random_bytes)",
)
# They print one setting, whose name is an operand.
_LOOKUPS = (
    r"printenv|(git|npm|pnpm|yarn|pip|pulumi) config|heroku config:get|aws configure get|terraform output"
)
_FILE_READERS = ("cat", "head", "tail", "less", "more", "bat", "base64", "xxd")
# What goes into these comes out again.
_FILTERS = frozenset("awk base64 cat cut fold grep head jq sed tail tee tr xxd yq".split())
_WRAPPERS = ("env", "ssh", "sudo", "time", "timeout")
_SILENT = ("cd", "export", "source", ".", "set")
_DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "duckdb")
_DEEPEST = 3
_SECRET_FOLDERS = frozenset(("secrets", ".secrets", "credentials"))
_BARE_ENDINGS = ("", ".txt", ".key", ".secret", ".token", ".pass", ".password", ".pwd")


def _is_secret_name(name: str) -> bool:
    return names.sensitivity(name) > names.Sensitivity.NONE


def holds_bare_secret(path: str) -> bool:
    """By its name. Source code and structured files name their own values, and the rules find those."""
    folder, name = posixpath.split(path.replace("\\", "/"))
    stem, ending = posixpath.splitext(name)
    is_named = (
        _is_secret_name(stem) or _is_secret_name(ending) or posixpath.basename(folder) in _SECRET_FOLDERS
    )
    return (
        ending.lower() in _BARE_ENDINGS
        and is_named
        and not re.search("(?i)pub|^passwd$|authorized|readme", stem)
    )


def _prints_secret(invocation: shell.Invocation, depth: int) -> bool:
    words = invocation.texts
    # As in `sudo`, `docker exec app` or `kubectl exec pod --`, the command may start at a later word.
    is_wrapped = "".join(words[:1]) in _WRAPPERS or not {"exec", "run"}.isdisjoint(words[1:4])
    for start in range(min(len(words), 10 if is_wrapped else 1)):
        program, *operands = posixpath.basename(words[start]), *words[start + 1 :]
        line = " ".join([program, *operands])
        if any(re.match(pattern, line, re.DOTALL) for pattern in _PRINTERS):
            return True
        if re.match(_LOOKUPS, line) and any(map(_is_secret_name, operands)):
            return True
        if program in ("jq", "yq") and any(word[:1] == "." and _is_secret_name(word) for word in operands):
            return True
        is_cut_out = program in ("grep", "rg", "sed", "awk") and any(
            map(_is_secret_name, re.findall(r"\w+", "".join(_operands(operands)[:1])))
        )
        if is_cut_out and any(
            re.search(r"env(\.\w+)?$|(\.ini|conf|config|\.properties|credentials)$", word)
            for word in operands
        ):
            return True
        if _names_secret_in_code(program, operands):
            return True
        inputs = re.findall(r"(?<!<)<\s*([\w./~-]+)", invocation.source)
        if program in _FILE_READERS and any(map(holds_bare_secret, (*operands, *inputs))):
            return True
        is_echo, is_shell = program in ("echo", "printf"), program in ("sh", "bash", "ssh")
        if is_echo and any(map(_is_secret_name, _variables(invocation.source))):
            return True
        scripts = re.findall(r"\$\(([^()]*)\)", invocation.source) if is_echo else operands[-1:] * is_shell
        if depth < _DEEPEST and any(share_of_secrets(script, depth + 1) == 1 for script in scripts):
            return True
    return False


def _names_secret_in_code(program: str, operands: list[str]) -> bool:
    """A one-line script that prints a variable, or a query for a column."""
    code = " ".join(operands)
    if re.fullmatch(r"python[\d.]*|node|ruby|perl|php", program):
        variables = re.findall(r"""(?:environ|getenv|\.env|ENV)(?:\.get)?[.(\[{]+["']?(\w+)""", code)
        return any(map(_is_secret_name, variables)) and not re.search(r"\b(len|bool)\(|\.length", code)
    columns = re.findall(r"(?is)\bselect\b(.{1,500}?)\bfrom\b", code) if program in _DATABASE_CLIENTS else []
    return any(map(_is_secret_name, re.findall(r"\w+(?![\w)])", " ".join(columns))))


def _operands(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def _variables(source: str) -> Iterator[str]:
    """Those whose value is printed, and not only its length or whether it is set."""
    return (match[1] or match[2] for match in re.finditer(r"\$(?:(?:env:)?(\w+)|\{(\w+)(?!\w|:?\+))", source))


def share_of_secrets(command: str, depth: int = 0) -> float:
    """Of the command's pipelines that print, how many print a secret."""
    if not _HINT.search(command):
        return 0
    if re.fullmatch(
        r"[^>;&\n$]*\btr [^>;&\n]*<\s*/dev/u?random *\| *(head|fold)[^>;&\n]*(; *echo)?\s*", command
    ):
        return 1
    printing, has_secret = [], False
    for invocation in (invocation for invocation in shell.invocations(command, "") if invocation.is_shown):
        program = "".join([word for word in invocation.texts if word != "sudo"][:1])
        has_secret = (has_secret and program in _FILTERS) or _prints_secret(invocation, depth)
        if not invocation.is_piped:
            is_silent = not program or program in _SILENT or invocation.texts == ["echo"]
            printing += [] if is_silent else [has_secret]
            has_secret = False
    return sum(printing) / max(1, len(printing))
