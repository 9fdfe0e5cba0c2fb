"""The export document: reading, redacting, sealing and naming it."""

from dsh_git.exports import naming, sealing
from dsh_git.exports.cursor import require_size
from dsh_git.exports.document import DETAILS_VERSION, FORMAT, Export, Summary
from dsh_git.exports.envelope import Envelope
from dsh_git.exports.places import Place, places
from dsh_git.exports.reading import read, read_summary
from dsh_git.exports.scanning import Quiet
from dsh_git.exports.scrubbing import Scrubbed, note_redactions, scrub
from dsh_git.exports.versions import VersionScanner
