"""ELF: read, edit, proxy and verify, under the same names as in `wheelkit.pe`."""

from wheelkit.elf.edit import edit
from wheelkit.elf.proxy import write_proxy
from wheelkit.elf.read import read, read_exports
from wheelkit.elf.verify import verify_edits, verify_proxy

__all__ = ["edit", "read", "read_exports", "verify_edits", "verify_proxy", "write_proxy"]
