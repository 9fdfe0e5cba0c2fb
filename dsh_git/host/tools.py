"""What the host's tools read and write."""

from dsh_git.host import powershell
from dsh_git.jsontext import Json, dig

_PATH_ARGUMENTS = {"write": "file_path", "edit": "file_path", "str_replace_editor": "path"}
_READ_ARGUMENTS = {"read": "file_path", "read_image": "file_path", "grep": "path"}
CONTENT_ARGUMENTS = ("content", "file_text", "insert_text", "new_str", "new_string", "old_str", "old_string")
# A subagent's own calls are tracked one by one, so starting it writes nothing.
_READ_ONLY = frozenset(
    """
    read read_image glob grep skill todo_write job_list job_output job_kill create_goal get_goal
    update_goal exit_plan_mode ask_user_question subagent subagent_fork list_agents send_message
    interrupt_agent working_directory
    """.split()
)


def can_write(tool: str, arguments: Json = None) -> bool:
    """A tool that we do not know can."""
    if tool == "str_replace_editor" and dig(arguments, "command") == "view":
        return False
    return tool not in _READ_ONLY and not tool.startswith(("web_", "session_git_"))


def _text(arguments: Json, key: str) -> str:
    value = dig(arguments, key)
    return value if isinstance(value, str) and "\0" not in value else ""


def named_path(tool: str, arguments: Json) -> str:
    return _text(arguments, _PATH_ARGUMENTS.get(tool, ""))


def read_path(tool: str, arguments: Json) -> str:
    """The file or directory whose contents are the call's output."""
    is_view = tool == "str_replace_editor" and dig(arguments, "command") == "view"
    return _text(arguments, "path" if is_view else _READ_ARGUMENTS.get(tool, ""))


def shell_command(tool: str, arguments: Json) -> str:
    """In Bash's words, which is all that we read."""
    command = _text(arguments, "command")
    return command if tool == "bash" else powershell.as_bash(command) if tool == "pwsh" else ""


def working_directory(arguments: Json) -> str:
    return _text(arguments, "workdir")
