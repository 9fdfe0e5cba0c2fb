"""Session refs, and the remote that they are sent to."""

from dsh_git.refs.remote import OWN_PUSH, Remote, find_remote, require_remote
from dsh_git.refs.sessions import (
    FORKS,
    JOURNAL,
    LOCAL,
    NAMESPACE,
    RETRACTION,
    Save,
    SessionRef,
    fetch_refspec,
    fork_prefix,
    is_key,
    keep_retractions,
    key_for,
    of_former_remotes,
    read,
    read_all,
    saves,
    targets,
    tracking_prefix,
)
