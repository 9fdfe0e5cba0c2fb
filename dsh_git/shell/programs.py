"""The one table of what well-known programs read, write and print."""

import os
import re
from typing import NamedTuple

# Running other programs


class Wrapper(NamedTuple):
    """A program that runs the command after its own `options`, which take a value, and its `operands`."""

    options: tuple[str, ...] = ()
    operands: int = 0
    directory_options: tuple[str, ...] = ()
    is_remote: bool = False


_IN_A_CONTAINER = Wrapper(
    options=("-u", "--user", "-e", "--env", "-w", "--workdir", "-n", "--namespace", "-c"),
    operands=1,
    is_remote=True,
)
WRAPPERS = {
    **dict.fromkeys(
        "builtin bunx caffeinate command exec nohup setsid stdbuf time unbuffer uvx".split(), Wrapper()
    ),
    **dict.fromkeys(
        ("poetry run", "pipenv run", "pdm run", "hatch run", "pipx run", "bundle exec"), Wrapper()
    ),
    **dict.fromkeys(("npm exec", "pnpm exec", "yarn exec", "pnpm dlx", "yarn dlx"), Wrapper(("--package",))),
    **dict.fromkeys(
        ("docker exec", "podman exec", "docker compose exec", "docker-compose exec"), _IN_A_CONTAINER
    ),
    **dict.fromkeys(("docker compose run", "kubectl exec", "oc exec"), _IN_A_CONTAINER),
    "conda run": Wrapper(("-n", "--name", "-p")),
    "doas": Wrapper(("-u",)),
    "env": Wrapper(("-u", "-C", "--chdir"), directory_options=("-C", "--chdir")),
    "flock": Wrapper(("-w",), operands=1),
    "ionice": Wrapper(("-c", "-n")),
    "nice": Wrapper(("-n",)),
    "npx": Wrapper(("-p", "--package")),
    "sudo": Wrapper(("-u", "-g")),
    "timeout": Wrapper(("-s", "-k")),
    "uv run": Wrapper(
        ("--with", "--python", "-p", "--directory", "--extra", "--group"), directory_options=("--directory",)
    ),
}
SHELLS = frozenset("ash bash dash fish ksh sh zsh".split())
POWERSHELLS = frozenset(("pwsh", "powershell"))
SSH_OPTIONS = ("-i", "-p", "-l", "-o", "-F", "-J", "-L", "-R")

# Printing

# They print the files that they are given, or what comes in, in some form.
PRINTERS = frozenset(
    """
    cat tac head tail less more bat nl strings xxd od hexdump base64 base32 cut sort uniq column paste fold
    fmt pr rev comm join shuf expand diff sdiff zcat bzcat xzcat iconv sqlite3 duckdb pdftotext csvlook
    csvcut xsv json.tool xmllint pandoc
    """.split()
)


class Filter(NamedTuple):
    """A program that prints files too. Its first operand is a pattern or a program, unless an option is."""

    with_pattern: tuple[str, ...] = ()
    with_value: tuple[str, ...] = ()


_GREP = Filter(
    with_pattern=("-e", "--regexp", "-f", "--file"),
    with_value=tuple(
        "-A -B -C -m -g -t --context --max-count --include --exclude --exclude-dir --glob --type".split()
    ),
)
FILTERS = {
    **dict.fromkeys("grep egrep fgrep zgrep rg ag ack".split(), _GREP),
    **dict.fromkeys(("sed", "gsed"), Filter(("-e", "-ne", "--expression", "-f", "--file"))),
    **dict.fromkeys(("awk", "gawk", "mawk"), Filter(("-f",), ("-F", "-v"))),
    **dict.fromkeys(("jq", "yq"), Filter(("-f", "--from-file"), ("--indent",))),
    "tr": Filter(),
}
_SEARCHERS = frozenset("grep egrep fgrep rg ag ack".split())
_KEEPING_LINES = _SEARCHERS | frozenset("cat tac head tail less more bat nl sort uniq shuf tee".split())
TYPISTS = frozenset(("echo", "printf"))
SILENT = frozenset(("", ".", ":", "cd", "export", "mkdir", "popd", "pushd", "set", "source", "true", "unset"))
OUTPUT_OPTION = r"-o|--(out|output|out-?[dD]ir|out-?[fF]ile|output-dir|junit-?xml|report|log-?file|target)"
# These of our own commands print the titles or text of sessions that may not be saved.
SESSION_SHOWING_VERBS = frozenset("blame log search sessions show status".split())


def _has_option(words: list[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words[1:])


def _program(words: list[str]) -> str:
    return os.path.basename(words[0]) if words else ""


def edits_in_place(words: list[str]) -> bool:
    return _program(words) in ("sed", "gsed", "perl") and _has_option(words, r"-[a-z0-9E]*i.*|--in-place.*")


def only_counts(words: list[str]) -> bool:
    """Tell whether a search prints counts, file names or nothing, and so no line of a file."""
    return _program(words) in _SEARCHERS and _has_option(words, r"-[a-zA-Z]*[clLq][a-zA-Z]*|--(count|quiet)")


def prints_lines_unchanged(words: list[str]) -> bool:
    """Tell whether a command prints whole lines, with at most a number or a file's name before each."""
    if _program(words) == "sed":
        return _has_option(words, r"[\d,$]+p")
    changes_them = r"-[a-zA-Z]*o[a-zA-Z]*" if _program(words) in _SEARCHERS else r"-[cAvetE]\d*"
    return _program(words) in _KEEPING_LINES and not _has_option(words, changes_them)


def searches_folders(words: list[str]) -> bool:
    if _program(words) in ("grep", "egrep", "fgrep", "ls", "diff"):
        return _has_option(words, r"-[a-zA-Z]*[rR][a-zA-Z]*|--recursive")
    return _program(words) in ("rg", "ag", "ack", "find", "fd") or words[:2] == ["git", "grep"]


# Each prints a secret and nothing else. It is matched at the start of a command.
SECRET_PRINTERS = (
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
SETTING_PRINTERS = (
    r"printenv|(git|npm|pnpm|yarn|pip|pulumi) config|heroku config:get|aws configure get|terraform output"
)
DATABASE_CLIENTS = frozenset(("psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "duckdb"))

# Writing

# They write no file of their own accord.
READERS = frozenset(
    """
    : [ [[ env ack ag basename cat cd cmp column comm cut date declare df diff dirname du echo egrep exit
    export expr false fd fgrep file fold grep head hexdump hostname id jq kill less local ls md5sum nl
    od paste pgrep pkill popd printenv printf ps pushd pwd read readlink realpath return rev rg seq set
    sha1sum sha256sum shift sleep stat strings tac tail test tr tree true type ulimit umask uname uniq
    unset wait wc which whoami xxd yes
    """.split()
)
# Their output names files that they did not write.
LISTERS = frozenset(
    "ack ag cat diff du egrep fd fgrep file find git grep head ls rg stat tail tree wc".split()
)
# They change files without writing, most through another process. A quiet moment then proves nothing.
DELEGATORS = frozenset(
    """
    at bazel buck2 curl docker docker-compose eslint_d gradle gradlew kubectl mvnd nx podman prettierd
    screen ssh systemctl tmux truncate
    """.split()
)

# Tests, linters, builds and servers. They leave artifacts, and their output names the files being worked on.
CHECKERS = frozenset(
    """
    ava behave bats build cc c++ clang clang++ cmake compileall coverage cpplint ctest eslint flake8 g++
    gcc gradle gradlew javac jest mocha mvn mvnw mypy ninja nox phpunit py.test py_compile pyflakes
    pylint pyright pytest rspec rubocop ruff rustc shellcheck stylelint tox tsc unittest vitest webpack
    esbuild rollup tape tap nyc c8 http.server uvicorn gunicorn nodemon
    """.split()
)
TESTING_VERBS = frozenset("e2e t test tests typecheck".split())
CHECKING_VERBS = TESTING_VERBS | frozenset(
    "all assemble bench build check clippy compile doc integration lint pack package unit verify vet".split()
)
# What they do depends on the tasks that they are given. Some print each command that they run.
ECHOING = frozenset(("gmake", "just", "make"))
TASK_RUNNERS = ECHOING | {"gradle", "gradlew", "mvn", "mvnw"}
BUNDLERS = frozenset(("esbuild", "rollup", "tsc", "webpack"))
BUNDLE_ENDINGS = ".js .mjs .cjs .css .map .d.ts"
SNAPSHOT_WRITERS = frozenset(("ava", "jest", "vitest"))
SNAPSHOT_ENDINGS = ".snap .ambr __snapshots__"
UPDATING_OPTION = r"-u|--?[\w-]*(update|regen|accept|snapshot)[\w=-]*"
FIXING_VERBS = frozenset("fix fmt format prettier reformat".split())


class Rewriter(NamedTuple):
    """A formatter or a fixer. It rewrites files with these `endings`, or any file if there are none.

    Given no path, it takes the working directory. Any of `ONLY_CHECKING_FLAGS` makes it write nothing.
    If there are `flags`, it needs one of them. With `only_layout` it changes spacing and the like, not code.
    """

    endings: str
    flags: str = ""
    only_layout: bool = True


_PYTHON = ".py .pyi .ipynb"
_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro"
_WEB = f"{_SCRIPTS} .json .jsonc .json5 .css .scss .less .html .md .mdx .yaml .yml .graphql rc"
REWRITERS = {
    "autoflake": Rewriter(_PYTHON, "-i --in-place", only_layout=False),
    "autopep8": Rewriter(_PYTHON, "-i --in-place"),
    "biome": Rewriter(_WEB, "--write --apply --fix", only_layout=False),
    "black": Rewriter(_PYTHON),
    "cargo clippy": Rewriter(".rs", "--fix", only_layout=False),
    "cargo fix": Rewriter(".rs", only_layout=False),
    "cargo fmt": Rewriter(".rs"),
    "clang-format": Rewriter(".c .h .cc .cpp .hpp .cxx .m .java .proto .cs", "-i"),
    "deno fmt": Rewriter(_WEB),
    "dotnet format": Rewriter(".cs .vb", only_layout=False),
    "eslint": Rewriter(_SCRIPTS, "--fix", only_layout=False),
    "go fmt": Rewriter(".go"),
    "gofmt": Rewriter(".go", "-w"),
    "goimports": Rewriter(".go", "-w", only_layout=False),
    "isort": Rewriter(_PYTHON),
    "pre-commit run": Rewriter("", only_layout=False),
    "prettier": Rewriter(_WEB, "-w --write"),
    "pyupgrade": Rewriter(_PYTHON, only_layout=False),
    "rubocop": Rewriter(".rb", "-a -A --autocorrect", only_layout=False),
    "ruff check": Rewriter(_PYTHON, "--fix --fix-only --add-noqa", only_layout=False),
    "ruff format": Rewriter(f"{_PYTHON} .md"),
    "rustfmt": Rewriter(".rs"),
    "shfmt": Rewriter(".sh .bash", "-w"),
    "stylelint": Rewriter(".css .scss .less", "--fix", only_layout=False),
    "terraform fmt": Rewriter(".tf .tfvars"),
    "yapf": Rewriter(_PYTHON, "-i --in-place"),
}
ONLY_CHECKING_FLAGS = frozenset(("--check", "--check-only", "--diff", "--dry-run"))


class Manager(NamedTuple):
    """A package manager. Any of its commands may write `locks`, and those that edit write `manifests` too."""

    locks: str
    manifests: str = ""


_NODE = Manager(
    "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb", "package.json"
)
_PYPROJECT = Manager("uv.lock poetry.lock pdm.lock Pipfile.lock", "pyproject.toml Pipfile .python-version")
MANAGERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
    **dict.fromkeys(("uv", "poetry", "pdm", "pipenv"), _PYPROJECT),
    **dict.fromkeys(("pip", "venv", "virtualenv"), Manager("")),
    "bundle": Manager("Gemfile.lock", "Gemfile"),
    "cargo": Manager("Cargo.lock", "Cargo.toml"),
    "composer": Manager("composer.lock", "composer.json"),
    "go": Manager("go.sum go.work.sum", "go.mod"),
}
EDITING_VERBS = frozenset(
    "add get i init install mod pkg remove require rm un uninstall up update upgrade version".split()
)
INSTALLING_VERBS = EDITING_VERBS | {
    "",
    "ci",
    "dedupe",
    "fetch",
    "link",
    "lock",
    "pip",
    "prune",
    "sync",
    "venv",
}

# Git's commands that put its own version of a file in place, and those that write something new.
GIT_RESTORING = frozenset("bisect checkout clean reset restore sparse-checkout stash switch".split())
GIT_MERGING = frozenset("cherry-pick merge pull rebase revert".split())
GIT_PATCHING = frozenset("am apply filter-branch filter-repo mergetool".split())
GIT_CREATING = frozenset("archive clone format-patch submodule worktree".split())
GIT_COMMITTING = frozenset(("am", "cherry-pick", "commit", "revert"))
GIT_READING = frozenset(
    """
    add blame branch cat-file check-ignore config count-objects describe diff fetch for-each-ref fsck gc grep
    help log ls-files ls-remote ls-tree merge-base notes prune reflog remote rev-list rev-parse shortlog show
    show-ref status symbolic-ref tag update-index update-ref version
    """.split()
)
GIT_WITH_HOOKS = frozenset(("commit", "push"))

# What tools leave behind and no person writes.
CACHE_FOLDERS = frozenset(
    """
    __pycache__ .benchmarks
    .eggs .gradle .hypothesis .mypy_cache .next .nox .nyc_output .parcel-cache
    .pytest_cache .ruff_cache .tox .turbo .vite CMakeFiles htmlcov
    """.split()
)
OUTPUT_FOLDERS = frozenset(("_build", "_site", "build", "coverage", "dist", "obj", "out", "target"))
ARTIFACT_ENDINGS = tuple(
    """
    .a .class .coverage .d .dll .egg-info .eslintcache .gcda .gcno .js.map .lo .o .pyc .so
    .tsbuildinfo coverage.xml junit.xml lcov.info
    """.split()
)
SOURCE_ENDINGS = tuple(
    """
    .c .cc .cpp .cs .css .dart .ex .go .h .hpp .html .java .js .jsx .kt .lua .md .mjs .php .py .rb .rs .rst
    .scala .scss .sh .sql .svelte .swift .ts .tsx .vue
    """.split()
)
GENERATED_FOLDERS = CACHE_FOLDERS | OUTPUT_FOLDERS

# We know what these do with a file that they are given.
KNOWN = (
    READERS
    | CHECKERS
    | {*MANAGERS, *"chmod cp curl git gzip ln make mkdir mv rm tar touch unzip wget zip".split()}
)
