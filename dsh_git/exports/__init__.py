"""The export document: reading, redacting, sealing and naming it."""

from dsh_git.exports import file_names, sealing
from dsh_git.exports.cursor import require_size
from dsh_git.exports.document import DETAILS_VERSION, FORMAT, Export, Summary
from dsh_git.exports.envelope import Envelope
from dsh_git.exports.export_scrub import Scrubbed, note_redactions, scrub
from dsh_git.exports.log_scan import CleanStretches
from dsh_git.exports.places import PlaceholderPlace, places
from dsh_git.exports.reader import read, read_summary
from dsh_git.exports.versions import VersionScanner
