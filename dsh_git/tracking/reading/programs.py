"""What well-known programs write. A command is read with these tables."""

from typing import NamedTuple

# They write no file of their own accord.
READERS = frozenset(
    """
    : [ [[ ack ag basename cat cd cmp column comm cut date declare df diff dirname du echo egrep exit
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
# They run the command that follows their own options. Each has the options that take a value.
WRAPPERS = {
    **dict.fromkeys(("command", "exec", "nohup", "setsid", "stdbuf", "time", "builtin", "bunx", "uvx"), ()),
    "env": ("-u",),
    "nice": ("-n",),
    "npx": ("-p", "--package"),
    "sudo": ("-u", "-g"),
    "timeout": ("-s", "-k"),
}
RUNNERS = frozenset(
    f"{tool} {verb}"
    for tools, verb in (
        ("uv poetry pipenv pdm hatch pipx", "run"),
        ("npm pnpm yarn bundle", "exec"),
        ("pnpm yarn", "dlx"),
    )
    for tool in tools.split()
)
# They change files without writing, most through another process. A quiet moment then proves nothing.
DELEGATORS = frozenset(
    """
    at bazel buck2 curl docker docker-compose eslint_d gradle gradlew kubectl mvnd nx podman prettierd
    screen ssh systemctl tmux truncate
    """.split()
)

# Tests, linters and builds. They leave artifacts, and their output names the files being worked on.
CHECKERS = frozenset(
    """
    ava behave bats build cc c++ clang clang++ cmake compileall coverage cpplint ctest eslint flake8 g++
    gcc gradle gradlew javac jest mocha mvn mvnw mypy ninja nox phpunit py.test py_compile pyflakes
    pylint pyright pytest rspec rubocop ruff rustc shellcheck stylelint tox tsc unittest vitest webpack
    esbuild rollup
    """.split()
)
CHECKING_VERBS = frozenset(
    "all bench build check clippy compile doc e2e lint pack t test tests typecheck vet".split()
)
FIXING_VERBS = frozenset("fix fmt format prettier reformat".split())


class Rewriter(NamedTuple):
    """A program that rewrites files with these endings, if it is given one of `flags` or needs none."""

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
    "isort": Rewriter(_PYTHON, only_layout=False),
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
GIT_MERGING = frozenset(
    "am apply cherry-pick filter-branch filter-repo merge mergetool pull rebase revert".split()
)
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
    .a .class .coverage .d .dll .egg-info .eslintcache .gcda .gcno .jar .js.map .lo .o .obj .pyc .so
    .tgz .tsbuildinfo .whl coverage.xml junit.xml lcov.info
    """.split()
)
