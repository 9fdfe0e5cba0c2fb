"""completion."""

import click
from click.shell_completion import get_completion_class

from dsh_git.cli import options, output

# Each shell's Git completion looks for a function with this name to complete `git dsh`.
_FOR_GIT = {
    "bash": """
_git_dsh() {
    local start=1
    while [ "${COMP_WORDS[start]}" != dsh ] && [ $start -lt $COMP_CWORD ]; do start=$((start + 1)); done
    local COMP_WORDS=(git-dsh "${COMP_WORDS[@]:start+1}") COMP_CWORD=$((COMP_CWORD - start))
    _git_dsh_completion git-dsh
}""",
    "zsh": "\n_git-dsh() { _git_dsh_completion }",
    "fish": "",
}


@options.command("completion", "bash >> ~/.bashrc", "fish > ~/.config/fish/completions/git-dsh.fish")
@click.argument("shell", type=click.Choice(list(_FOR_GIT)))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print a shell completion script."""
    completer = get_completion_class(shell)
    assert completer is not None
    completion = completer(context.find_root().command, {}, "git-dsh", "_GIT_DSH_COMPLETE")
    script = completion.source() + _FOR_GIT[shell]
    output.document({"script": script})
    output.say(script)
