"""Whether a secret is shown or sent, or only used: the fields `exposes` and `leak`."""

from hookd.analysis.leaks.files import as_on_disk, exposed_files
from hookd.analysis.leaks.values import ENVIRON, leaks, tokens_in

__all__ = ["ENVIRON", "as_on_disk", "exposed_files", "leaks", "tokens_in"]
