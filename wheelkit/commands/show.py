"""Reads one wheel or binary into a report."""

from __future__ import annotations

from pathlib import Path

from wheelkit.archive import open_wheel
from wheelkit.config import Settings
from wheelkit.core.binary import sniff
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Finding, WheelReport
from wheelkit.graph.choices import Choices
from wheelkit.graph.contents import read_binary, read_node
from wheelkit.graph.host import Host, Importer
from wheelkit.graph.load import load_graph, scratch_folder
from wheelkit.graph.manifest import Manifest
from wheelkit.graph.platform import Platform, is_pure, libc_of, platform_of
from wheelkit.graph.resolve import resolve
from wheelkit.show.binaries import describe_binaries


def show_file(path: Path, settings: Settings, progress: Progress) -> WheelReport:
    if path.suffix.lower() != ".whl" and path.is_file():
        return _show_binary(path, settings)
    with open_wheel(path) as wheel, scratch_folder() as scratch:
        if platform_of(wheel.filename):
            graph, choices = load_graph(wheel, settings, scratch, progress, verify=False)
            return WheelReport(str(path), binaries=describe_binaries(graph, choices))
        if is_pure(wheel.filename):
            return WheelReport(str(path))
        message = "Only Linux and Windows binaries can be read, so none in this wheel was."
        return WheelReport(
            str(path), findings=(Finding("unsupported-platform", "note", None, message),)
        )


def _show_binary(path: Path, settings: Settings) -> WheelReport:
    """A lone binary is installed already, so its libraries are looked for on this machine."""
    try:
        with path.open("rb") as file:
            binary = read_binary(str(path), path) if sniff(file.read(4)) else None
    except OSError as error:
        raise BadBinaryError(f"Cannot read {path}: {error.strerror}.") from None
    if binary is None:
        raise BadBinaryError(
            f"{path} is not a wheel, nor a PE or ELF library or program.",
            "Pass a .whl, .so, .pyd, .dll or executable file.",
        )
    platform = Platform("windows" if binary.format == "pe" else libc_of([binary]), binary.arch)
    options = settings.options_for(platform.name)
    folder = path.absolute().parent
    node = read_node(str(path), f"{platform.site}/{path.name}", path, binary)
    host, found, proxies = Host(platform, options.add_path), set(), []
    for needed in binary.needed:
        for copy in host.search(needed.name, Importer(binary, folder)).found:
            found.add(needed.name)
            other = read_node(needed.name, f"{platform.site}/{needed.name}", copy.path, copy.binary)
            proxies += [other] if other.proxy else []
    graph = resolve(platform, [node, *proxies], settings.catalog)
    for link in node.links:
        if link.where == "missing" and link.name in found:
            link.where = "external"
    choices = Choices(options, settings.catalog, Manifest(), binary.format)
    return WheelReport(str(path), binaries=describe_binaries(graph, choices))
