"""Finding secrets in JSON values, and replacing them by placeholders."""

from dsh_git.redaction import known, names, placeholders, shapes, strength, views
from dsh_git.redaction.corpus import Corpus
from dsh_git.redaction.placeholders import Placeholder
from dsh_git.redaction.providers import warm_up
from dsh_git.redaction.readings import Reading
from dsh_git.redaction.redactor import Redactor, Rules, mask
from dsh_git.redaction.spread import Secret
