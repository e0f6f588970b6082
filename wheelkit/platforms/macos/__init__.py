"""macOS. Each module has one subject: its objections, and their cure."""

from collections.abc import Sequence

from wheelkit.analysis import Platform
from wheelkit.core.binary import Binary
from wheelkit.formats.macho.records import joined_arch
from wheelkit.platforms.macos.platform import MacOS
from wheelkit.platforms.macos.tags import parse_tag

DEFAULT = MacOS


def platform_for(tags: Sequence[str], python: str) -> Platform | None:
    parsed = list(filter(None, map(parse_tag, tags)))
    arch = joined_arch(arch for tag in parsed for arch in tag.arches)
    return MacOS(arch, python) if len(parsed) == len(tags) else None


def platform_of(binary: Binary) -> Platform:
    return MacOS(binary.arch)
