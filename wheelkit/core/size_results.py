"""What `--sizes` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SizeShare:
    name: str
    # Compressed, as in the download.
    size: int


@dataclass(frozen=True)
class Remedy:
    """Options of `repair` that would make the wheel smaller."""

    options: tuple[str, ...]
    # The bytes that they save, and the wheel's size afterwards.
    saving: int
    size: int
    cost: str


@dataclass(frozen=True)
class Sizes:
    total: int
    members: tuple[SizeShare, ...]
    gpu_architectures: tuple[SizeShare, ...]
    kinds: tuple[SizeShare, ...]
    remedies: tuple[Remedy, ...]
