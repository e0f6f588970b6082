"""The `formats.Toolkit` for PE files."""

from wheelkit.formats.pe.calls import called_imports
from wheelkit.formats.pe.edit import edit
from wheelkit.formats.pe.facts import read_sections
from wheelkit.formats.pe.program import startup_calls
from wheelkit.formats.pe.proxy import write_proxy
from wheelkit.formats.pe.read import read, read_exports
from wheelkit.formats.pe.stripping import removable, reseal, strip
from wheelkit.formats.pe.verify import verify_edits, verify_proxy

__all__ = [
    "called_imports",
    "edit",
    "read",
    "read_exports",
    "read_sections",
    "removable",
    "reseal",
    "startup_calls",
    "strip",
    "verify_edits",
    "verify_proxy",
    "write_proxy",
]
