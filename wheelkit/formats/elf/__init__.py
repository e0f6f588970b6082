"""The `formats.Toolkit` for ELF files."""

from wheelkit.formats.elf.edit import edit
from wheelkit.formats.elf.facts import read_sections
from wheelkit.formats.elf.program import startup_calls
from wheelkit.formats.elf.proxy import write_proxy
from wheelkit.formats.elf.read import read, read_exports
from wheelkit.formats.elf.stripping import removable, reseal, strip
from wheelkit.formats.elf.verify import verify_edits, verify_proxy

__all__ = [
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
