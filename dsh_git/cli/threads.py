"""A session's place in its thread, in words."""

from dsh_git.messages import _
from dsh_git.sessions import ExportRow, SessionRow, ThreadPosition
from dsh_git.terminal import short


def describe(link: ThreadPosition | ExportRow | SessionRow) -> str:
    later = ", ".join(map(short, link.continued_by))
    parts = []
    if isinstance(link, SessionRow) and link.rewound_from:
        parts.append(_("rewound from {session}", session=short(link.rewound_from)))
    if link.continues:
        parts.append(_("continues {session}", session=short(link.continues)))
    if link.has_split:
        parts.append(_("split: continued in {sessions}", sessions=later))
    elif later:
        parts.append(_("continued in {sessions}", sessions=later))
    return "; ".join(parts)
