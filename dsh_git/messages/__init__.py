"""The one catalogue of what dsh-git says, in English and Simplified Chinese.

Results and errors carry a `Reason`, which `reasons.toml` words. The fronts pass their own labels through
`_` and `ngettext`. `zh_CN/` translates both.
"""

from dsh_git.messages.language import LANGUAGES, _, follow_locale, ngettext, speak, spoken, term
from dsh_git.messages.reasons import Reason, either, quote
