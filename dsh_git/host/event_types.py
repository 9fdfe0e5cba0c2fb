"""The types of event that every DSH release of a log format takes. A newer one may add more to a format."""

from dsh_git.eventlog import Log
from dsh_git.host import formats

_IN_EVERY_FORMAT = """
    agent-preset/selected agent/inbox/spliced approval/asked approval/decided approval/policy
    assistant/message command/done command/run compaction/end compaction/prune compaction/start
    compaction/summary feedback/record goal/change hook/invoked hook/result llm/retry llm/retry-started
    model/selection permission/preset plan/mode request/context request/header sandbox/mode schedule/change
    session-log-deepseek/delivery-accepted session/end-seed session/title session/title-llm-request
    step/end step/start subagent/descriptor subagent/model-selection-policy team/member
    team/message/delivered team/message/queued team/task todo/write tool-workflow/agent-end
    tool-workflow/agent-start tool-workflow/run-end tool-workflow/run-start tool/call tool/result
    turn/end turn/start user/message web/deepseek-search-llm-request
"""
_BEFORE_3 = "tool/code-dispatch tool/code-dispatch-start"
_FROM_3 = """
    assistant/attempt deliverables/presented feedback/message-delete feedback/message-put subagent/catalog
    system/message tool/ptc-dispatch tool/ptc-dispatch-start
"""
_FROM_4 = """
    developer/message image/offload job/registered job/settled working-directory/change workspace/changes
"""
_KNOWN = {
    0: frozenset(f"{_IN_EVERY_FORMAT} {_BEFORE_3} assistant/chunk".split()),
    2: frozenset(f"{_IN_EVERY_FORMAT} {_BEFORE_3} assistant/attempt".split()),
    3: frozenset(f"{_IN_EVERY_FORMAT} {_FROM_3}".split()),
    4: frozenset(f"{_IN_EVERY_FORMAT} {_FROM_3} {_FROM_4}".split()),
}


def unknown_in(log: Log) -> set[str]:
    """Return the types of a log's events that some release of its format would not know."""
    return set(log.events.types) - _KNOWN[log.format]


def drop_ignorable(log: Log) -> None:
    """Empty the unknown events that a host may pass over. A newer host would obey them."""
    unknown_types = unknown_in(log)
    if not unknown_types:
        return
    unknown = log.events.select(*unknown_types)
    ignorable = [event for event in unknown if event.get("ignorable") is True and "surfaceOp" not in event]
    log.events.replace({event["seq"]: formats.inert(event) for event in ignorable})
