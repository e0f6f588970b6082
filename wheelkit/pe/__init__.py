"""PE: read, edit, proxy and verify, under the same names as in `wheelkit.elf`."""

from wheelkit.pe.calls import called_imports
from wheelkit.pe.edit import edit
from wheelkit.pe.proxy import write_proxy
from wheelkit.pe.read import read, read_exports
from wheelkit.pe.verify import verify_edits, verify_proxy

__all__ = [
    "called_imports",
    "edit",
    "read",
    "read_exports",
    "verify_edits",
    "verify_proxy",
    "write_proxy",
]
