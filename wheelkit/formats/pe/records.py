"""What a PE file adds to the shared model, and the edits that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from wheelkit.core.binary import Binary, Edits


@dataclass(frozen=True)
class PeEdits(Edits):
    # Send a linker-made delay import through an eager import of this proxy.
    redirect_delayed: Mapping[str, str] = field(default_factory=dict)
    clear_dependent_load_flags: bool = False


@dataclass(frozen=True)
class PeBinary(Binary):
    format = "pe"
    no_edits = PeEdits()

    dependent_load_flags: int = 0
    linker_version: tuple[int, int] = (0, 0)
    # ARM64EC or ARM64X: code for two architectures, with a second set of import tables.
    hybrid: bool = False

    def edited(self, edits: PeEdits) -> Binary:
        needed = []
        for library in super().edited(edits).needed:
            if library.delayed and library.name in edits.redirect_delayed:
                proxy = edits.redirect_delayed[library.name]
                library = replace(library.renamed(proxy), delayed=False)
            needed.append(library)
        flags = 0 if edits.clear_dependent_load_flags else self.dependent_load_flags
        return replace(self, needed=tuple(needed), dependent_load_flags=flags)
