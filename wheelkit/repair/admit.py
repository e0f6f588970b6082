"""Decides which platform a wheel is repaired for, where its tag leaves that open."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from wheelkit.archive import Wheel
from wheelkit.catalog.policy import parse_tag
from wheelkit.config import Options
from wheelkit.core.binary import Format, sniff
from wheelkit.core.errors import RefusedError
from wheelkit.core.results import Finding
from wheelkit.graph.choices import Choices
from wheelkit.graph.model import Graph
from wheelkit.graph.platform import is_pure, linked_libc
from wheelkit.graph.resolve import resolve

_ELF_LIBRARY = re.compile(r"\.so(\.\d+)*$")


def has_elf_despite_tag(wheel: Wheel, scratch: Path) -> bool:
    """Backends tag a wheel `any` when its libraries and programs are only package data."""
    if not is_pure(wheel.filename):
        return False
    if any(map(_ELF_LIBRARY.search, wheel.members)):
        return True
    formats: set[Format | None] = set()

    def note_format(_name: str, head: bytes) -> bool:
        formats.add(sniff(head))
        return False

    if any(_may_be_program(wheel, name) for name in wheel.members):
        wheel.unpack(scratch, note_format, verify=False)
    return "elf" in formats


def _may_be_program(wheel: Wheel, name: str) -> bool:
    """Spares most pure wheels a pass over their members."""
    if name.endswith(("/", ".py")) or name.startswith(f"{wheel.dist_info}/"):
        return False
    return "." not in posixpath.basename(name) or bool(wheel.members[name].mode & 0o111)


def requested_linux_tag(options: Options) -> str | None:
    tag = parse_tag(options.plat or "")
    return f"linux_{tag.arch}" if tag and tag.arch and not options.no_update_tags else None


def with_requested_libc(wheel: Wheel, graph: Graph, choices: Choices) -> Graph:
    """Binaries that link no C library are taken for glibc's, unless `--plat` says musl."""
    tag = parse_tag(choices.options.plat or "")
    if (
        tag is None
        or (tag.system, graph.platform.system) != ("musl", "glibc")
        or any(map(parse_tag, wheel.filename.platform_tags))
        or any(linked_libc(node.binary) == "glibc" for node in graph.nodes)
    ):
        return graph
    nodes = [*graph.nodes, *graph.runtime, *graph.foreign]
    return resolve(replace(graph.platform, system="musl"), nodes, choices.catalog)


def findings_for_copy(wheel: Wheel, options: Options, *, has_elf: bool) -> tuple[Finding, ...]:
    """For a wheel of no platform that wheelkit repairs. Raises unless it may be copied."""
    if has_elf:
        message = f"{wheel.path.name} is tagged for any platform, so its binaries are not read."
        fix = "If it is for Linux alone, pass --plat with a whole tag to repair and retag it."
        return (Finding("libraries-in-pure-wheel", "warning", None, message, fix),)
    if is_pure(wheel.filename):
        return ()
    tags = ".".join(wheel.filename.platform_tags)
    cause = (
        f"{wheel.path.name} is for {'macOS' if 'macosx' in tags else tags}, and wheelkit"
        " repairs only wheels for one Linux or Windows architecture."
    )
    if not options.copy_unsupported:
        other = "Repair it with delocate" if "macosx" in tags else "Use that platform's tool"
        raise RefusedError(cause, f"{other}, or pass --copy-unsupported to copy it as it is.")
    return (Finding("unsupported-platform", "warning", None, f"{cause} It is copied."),)
