#!@SHELL@
# Installed by dsh-git. `git dsh uninstall` removes it and puts back what was here.
version=@VERSION@
hook=@HOOK@
python=@PYTHON@
here=${0%[/\\]*} # On Windows, the pre-commit framework names us with a backslash.
updates=
if [ "$hook" = pre-push ]; then
    # Both hooks need the list of refs, and no PATH is certain to hold `cat`.
    while IFS= read -r line; do
        updates="$updates$line
"
    done
fi

previous="$here/$hook.before-dsh-git"
if [ -x "$previous" ]; then
    printf %s "$updates" | @RUN_PREVIOUS@ || exit
fi

# A GUI client may have given us no PATH.
PATH="${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin"
unset GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS
folder=':(top,icase,glob)**/.dsh-sessions'

# Succeeds if a line of the input is one of those in $1, or if there are too many to compare quickly.
has_line_of() {
    newline='
'
    count=0
    while IFS= read -r line; do
        count=$((count + 1))
        [ "$count" -lt 200 ] || return 0
        case "$newline$1$newline" in *"$newline$line$newline"*) return 0 ;; esac
    done
    return 1
}

# Most commits and our own pushes need no Python.
case $hook in
pre-commit)
    git diff --cached --quiet --no-ext-diff --no-textconv --no-renames --ignore-submodules=none \
        --diff-filter=d -- "$folder" "$folder/**" && exit 0
    ;;
pre-push)
    # `git dsh push` has just made what it sends.
    [ -n "$DSH_GIT_OWN_PUSH" ] && [ "${updates#*refs/heads/}" = "$updates" ] && exit 0
    ;;
commit-msg)
    saved="$here/@UNCOMMITTED@"
    [ -s "$saved" ] || exit 0
    git -c core.quotePath=false diff --cached --name-only --no-renames |
        has_line_of "$(git stripspace <"$saved")" || exit 0
    ;;
esac

if [ -x "$python" ]; then
    printf %s "$updates" | "$python" @FLAGS@ -m dsh_git hook "$hook" "$@"
elif command -v git-dsh >/dev/null; then
    printf %s "$updates" | git-dsh hook "$hook" "$@"
elif [ "$hook" = pre-push ] && [ "${updates#*refs/dsh/}" = "$updates" ] &&
    [ -z "$(git rev-list -1 --full-history --branches --tags HEAD --not --remotes="$1" -- "$folder/**")" ]; then
    echo "dsh-git: shared no session: $python is gone, and git-dsh is not on PATH." >&2
else
    echo "dsh-git: cannot check session exports: $python is gone, and git-dsh is not on PATH." >&2
    echo "hint: install dsh-git again, then run \`git dsh install\`" >&2
    false
fi || [ "$hook" = commit-msg ] # A missing trailer must not stop a commit.
