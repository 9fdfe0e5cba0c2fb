"""Who speaks in the user's place in a log, and which of them say only what this session has made.

Whatever is not listed here is private. So are `session-reference`, which is another conversation, `webhook`,
`tmux-context`, the hook bridges and Cordis's runner, which bring text from outside.
"""

from dsh_git.jsontext import Json, dig, objects

_OF_THIS_SESSION = frozenset(
    """
    user user-question-reply user-approval model tool dsh-git
    compact compact-checkpoint compact-basic dsh-compaction-basic
    goal tool-goal schedule plan-mode tool-jobs repeat-tool-reminder
    subagent-report subagent-settled agent-message coordinator team-message
    ptc-mode tools-code-mode tools-ptc tool-registry model-selection working-directory time-context
    """.split()
)
_RUNTIME_CONTEXT = ("runtime-context", "@deepseek-ai/dsh-system-prompt")
_HOSTS_OWN_SECTIONS = frozenset(
    ("approval:policy", "sandbox:policy", "subagent:delegation", "team:identity", "working-directory:current")
)


def name_of(source: Json) -> str:
    """Return a source's name, which each format spells in its own way."""
    if not source:
        return "user"
    kind = str(dig(source, "kind") or "plugin")
    return str(dig(source, "plugin")) if kind == "plugin" else kind.removeprefix("plugin:")


def unknown_parts(source: Json, text: str) -> dict[str, str]:
    """Return, by whoever gave them, the parts of a message that may come from outside the session."""
    name = name_of(source)
    if name not in _RUNTIME_CONTEXT:
        return {} if name in _OF_THIS_SESSION else {name: text}
    sections = {str(one.get("name")): str(one.get("text")) for one in objects(dig(source, "sections"))}
    if sections:
        return {section: words for section, words in sections.items() if section not in _HOSTS_OWN_SECTIONS}
    is_cleared = len(text) < 200 and text.startswith("Current runtime context")
    return {} if is_cleared else {name: text}
