"""What the host's tools read and write."""

import re

from dsh_git.jsontext import Json, dig
from dsh_git.shell import Script

_PATH_ARGUMENTS = {"write": "file_path", "edit": "file_path", "str_replace_editor": "path"}
_READ_ARGUMENTS = {"read": "file_path", "read_image": "file_path", "grep": "path"}
CONTENT_ARGUMENTS = ("content", "file_text", "insert_text", "new_str", "new_string", "old_str", "old_string")
# A subagent's own calls are tracked one by one, so starting it writes nothing.
_READ_ONLY = frozenset(
    """
    read read_image glob grep skill todo_write job_list job_output job_kill create_goal get_goal
    update_goal exit_plan_mode ask_user_question subagent subagent_fork list_agents send_message
    interrupt_agent working_directory present wait_agent terminal_read terminal_list list_subagent_models
    schedule_create schedule_delete schedule_list schedule_update
    team_task_create team_task_get team_task_list team_task_update
    list_mcp_resources list_mcp_resource_templates read_mcp_resource
    """.split()
)
_SCRIPT_ARGUMENTS = {"bash": "command", "pwsh": "command", "terminal_send": "text"}
_WRITING = frozenset(
    """
    write edit str_replace_editor bash pwsh run_code workflow ralph create_worktree spawn_teammate
    load_workspace_dependencies terminal_open terminal_send terminal_signal terminal_close
    """.split()
)
_READS_BEYOND_PROJECT = frozenset(("schedule_list", "list_mcp_resources", "read_mcp_resource"))
_OTHER_PUBLIC = frozenset(
    """
    web_search web_fetch structured_output plugin_market
    session_git_save session_git_list session_git_show session_git_search session_git_load
    """.split()
)
_PUBLIC = (_READ_ONLY | _WRITING | _OTHER_PUBLIC) - _READS_BEYOND_PROJECT
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_REMEMBERS = re.compile(r"(?i)memor|recall|remember|knowledge|graph|history|session|conversation|notes|mail")


def has_private_output(tool: str) -> bool:
    """Tell whether a tool brings text from beyond the project, as a plugin's tool that we do not know may.

    Those of MCP servers are the person's own choice for the work, unless they keep memories or messages.
    """
    if tool.startswith("mcp__"):
        return bool(_REMEMBERS.search(tool))
    return tool not in _PUBLIC


def can_read_files(tool: str) -> bool:
    return tool not in _READ_ONLY or tool in ("job_output", "terminal_read")


def _is_view(tool: str, arguments: Json) -> bool:
    return tool == "str_replace_editor" and dig(arguments, "command") == "view"


def can_write(tool: str, arguments: Json = None) -> bool:
    """Tell whether a call can change files. One to a tool that we do not know can."""
    if _is_view(tool, arguments):
        return False
    return tool not in _READ_ONLY and not tool.startswith(("web_", "session_"))


def _text(arguments: Json, key: str) -> str:
    """Return an argument as the system gets it from the host, which replaces half a character."""
    value = dig(arguments, key)
    return _HALF_CHARACTER.sub("\ufffd", value) if isinstance(value, str) and "\0" not in value else ""


def named_path(tool: str, arguments: Json) -> str:
    """Return the file that a call to one of the editing tools names."""
    return _text(arguments, _PATH_ARGUMENTS.get(tool, ""))


def read_path(tool: str, arguments: Json) -> str:
    """Return the file or directory whose contents are the call's output."""
    key = "path" if _is_view(tool, arguments) else _READ_ARGUMENTS.get(tool, "")
    return _text(arguments, key)


def script_argument(tool: str) -> str:
    """Return the name of the argument that holds a tool's shell commands, if it takes any."""
    return _SCRIPT_ARGUMENTS.get(tool, "")


def shell_script(tool: str, arguments: Json) -> Script:
    return Script(_text(arguments, script_argument(tool)), is_powershell=tool == "pwsh")


def may_keep_directory(tool: str, arguments: Json) -> bool:
    """Tell whether a call may be to a shell that stays open. The others want each command described."""
    return tool in _SCRIPT_ARGUMENTS and dig(arguments, "description") is None


def working_directory(arguments: Json) -> str:
    return _text(arguments, "workdir")


def starts_job(arguments: Json) -> bool:
    return dig(arguments, "run_in_background") is True
