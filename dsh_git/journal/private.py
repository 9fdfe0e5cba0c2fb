"""Reading the journals that this machine has recorded."""

from dsh_git.journal import resources
from dsh_git.journal.history import Baseline, Entry, Gap, HeadMove, History
from dsh_git.journal.states import Change, Why
from dsh_git.project import Project
from dsh_git.store import JournalFile, records


def read(project: Project, session_id: str) -> History | None:
    """With the gaps that the plugin noted while the worker was down."""
    if not (file := project.store.journal(session_id)).exists():
        return None
    history = read_file(project, file)
    history.gaps += [gap for gap in plugin_gaps(project) if gap.session == session_id]
    return history


def plugin_gaps(project: Project) -> list[Gap]:
    return [Gap(gap.session, gap.turn, gap.tool, gap.reason, gap.cwd) for gap in project.home.gaps()]


def read_file(project: Project, file: JournalFile) -> History:
    history = History(file.baseline().session, project, None)
    for number, line in file.lines():
        try:
            _fold(history, number, line)
        except ValueError:
            raise file.damaged(number) from None
    return history


def _fold(history: History, number: int, line: records.JournalLine) -> None:
    match line:
        case records.BaselineLine() if number == 1:
            uncovered = {path: Why(why) for path, why in line.uncovered.items()}
            history.baseline = Baseline(line.worktree, line.time, line.head, line.files, uncovered)
        case records.CallLine():
            history.last_turn = max(history.last_turn, line.turn)
            for index, record in enumerate(line.resources):
                call = (line.turn, line.call, line.tool, line.time, line.certain)
                history.entries.append(Entry(f"{number}.{index}", *call, _resource(record)))
        case records.RollbackLine():
            history.undone = (history.undone | set(line.undone)) - set(line.redone)
        case records.GapLine():
            history.gaps.append(Gap(history.session, line.turn, line.tool, line.reason))
        case records.HeadLine():
            history.head_moves.append(HeadMove(line.turn, line.start, line.end))


def _resource(record: records.ResourceRecord) -> resources.Resource:
    change = Change.from_record(record.change) if record.change else None
    return resources.restore(record.type, record.name, record.action, record.owner, change, record.details)
