"""What a wheel has lost or begun to need since the previous release."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from wheelkit.analysis import LoadModel, Platform
from wheelkit.archive import WheelName
from wheelkit.core.progress import no_progress
from wheelkit.core.results import BinaryReport, Finding, ImportReport
from wheelkit.core.wording import listed, sized
from wheelkit.formats import has_library_suffix, has_module_suffix, unhashed
from wheelkit.inspection.inspector import Inspector
from wheelkit.inspection.wheel_tags import machines_of
from wheelkit.rules import (
    GPU_ARCHITECTURE_DROPPED,
    LIBC_FLOOR_RAISED,
    LIBRARY_ADDED,
    MODULE_REMOVED,
    SIZE_GROWTH,
    TURNED_EAGER,
)
from wheelkit.size.weights import Weights

_NOTABLE_RATIO, _NOTABLE_BYTES = 1.2, 100 << 10
_Binaries = Sequence[BinaryReport]
_IF_MEANT = "If that is meant, say so in the release notes."


def counterpart(
    name: WheelName, candidates: Iterable[Path], platform_for: Callable[[WheelName], Platform]
) -> Path | None:
    """The wheel of the same platform, and if possible of the same Python."""

    def platform(each: WheelName) -> object:
        known = platform_for(each)
        return (known.system, known.arch) if known.format else None

    def likeness(path: Path) -> tuple[bool, ...]:
        other = WheelName.parse(path.name)
        return (
            platform(other) == platform(name),
            other.abi_tags == name.abi_tags,
            other.python_tags == name.python_tags,
        )

    def fits(path: Path) -> bool:
        other = WheelName.parse(path.name)
        is_same = platform(name) is not None and platform(other) == platform(name)
        return is_same or not set(machines_of(name)).isdisjoint(machines_of(other))

    return max(filter(fits, candidates), key=likeness, default=None)


def findings(old: LoadModel, new: LoadModel) -> Iterator[Finding]:
    version = old.wheel.filename.version
    binaries = [each.graph.describe(gpu_code=True) for each in (old, new)]
    yield from _libraries(version, *binaries)
    before, after = (each.platform.part(Inspector).floor(each) for each in (old, new))
    if before and after and after > before:
        message = "The wheel needs {} {}.{}; {} needed {}.{}.".format(
            new.platform.system, *after, version, *before
        )
        yield LIBC_FLOOR_RAISED.finding(None, message, "Build in the same image as before.")
    yield from _gpu_architectures(version, *binaries)
    yield from _modules(old, new)
    yield from _size(old, new)


def _imports(binaries: _Binaries) -> Iterator[tuple[str, BinaryReport, ImportReport]]:
    for binary in binaries:
        for each in binary.imports:
            if each.where != "system":
                yield unhashed(each.library).lower(), binary, each


def _libraries(version: str, old: _Binaries, new: _Binaries) -> Iterator[Finding]:
    known = {(key, each.where == "wheel") for key, _, each in _imports(old)}
    loads = {(key, each.load, _stem(binary.path)) for key, binary, each in _imports(old)}
    eager = {key for key, load, _ in loads if load == "eager"}
    lazy = {key for key, load, _ in loads if load == "lazy"}
    # An eager import comes first, as it decides how much a new library matters.
    for key, binary, each in sorted(_imports(new), key=lambda item: item[2].load):
        bundled, chain = each.where == "wheel", (binary.path, each.library)
        was_lazy = key in lazy - eager or (key, "lazy", _stem(binary.path)) in loads
        if each.load == "eager" and was_lazy:
            message = f"{binary.path} needs {each.library} to load; in {version} that was lazy."
            yield TURNED_EAGER.finding(
                binary.path, message, "Run `wheelkit repair`.", chain, remedy=()
            )
        elif (key, bundled) not in known and (key, False) not in known:
            known.add((key, bundled))
            place = "in the wheel" if bundled else "from outside the wheel"
            was_bundled = not bundled and (key, True) in known
            before = "bundled it" if was_bundled else "did not"
            is_mild = bundled or (each.load == "lazy" and not was_bundled)
            yield LIBRARY_ADDED.finding(
                binary.path,
                f"{binary.path} needs {each.library} {place}; {version} {before}.",
                _IF_MEANT,
                chain,
                severity="note" if is_mild else "warning",
            )


def _stem(member: str) -> str:
    """What stays of a path when the version, the Python or a library's hash changes."""
    folder, file = posixpath.split(re.sub(r"^[^/]+\.(data|dist-info)/", r"\1/", member))
    return posixpath.join(
        folder, unhashed(file).partition(".")[0] if has_library_suffix(file) else file
    )


def _gpu_architectures(version: str, old: _Binaries, new: _Binaries) -> Iterator[Finding]:
    successors = {_stem(binary.path): binary for binary in new}
    anywhere = {name for binary in new for name in binary.gpu_architectures}
    for binary in old:
        successor = successors.get(_stem(binary.path))
        # Kernels may have moved to another file.
        kept = (
            successor.gpu_architectures if successor and successor.gpu_architectures else anywhere
        )
        if dropped := [name for name in binary.gpu_architectures if name not in kept]:
            yield GPU_ARCHITECTURE_DROPPED.finding(
                successor.path if successor else None,
                f"{binary.path} had code for {listed(dropped)} in {version}, which is gone.",
                f"Check the architectures given to nvcc. {_IF_MEANT}",
            )


def _module_files(release: LoadModel) -> dict[str, str]:
    wheel, code = release.wheel, release.code.packages
    native = {node.member for node in release.view.nodes if node.is_module}
    return {
        code.module_name(member): member
        for member in sorted(wheel.members, key=lambda member: not member.endswith(".py"))
        if member.endswith(".py") or member in native or has_module_suffix(member)
        if wheel.installed(member).scheme == "site" and not code.is_in_test_folder(member)
    }


def _modules(old: LoadModel, new: LoadModel) -> Iterator[Finding]:
    before, after = _module_files(old), _module_files(new)
    for name, member in sorted(before.items()):
        is_native, parent = not member.endswith(".py"), name.rpartition(".")[0]
        if name in after and not (is_native and after[name].endswith(".py")):
            continue
        if is_native or parent not in before or parent in after:
            yield MODULE_REMOVED.finding(
                member,
                f"The {'extension ' * is_native}module {name} of"
                f" {old.wheel.filename.version} is gone.",
                _IF_MEANT,
                severity="warning" if is_native or "._" not in f".{name}" else "note",
            )


def _size(was: LoadModel, now: LoadModel) -> Iterator[Finding]:
    old, new = was.wheel, now.wheel
    before, after = old.source.size, new.source.size
    if after <= max(before * _NOTABLE_RATIO, before + _NOTABLE_BYTES):
        return
    sizes = {_stem(name): member.compressed_size for name, member in old.members.items()}
    growth = {n: m.compressed_size - sizes.get(_stem(n), 0) for n, m in new.members.items()}
    most = sorted(growth, key=lambda name: -growth[name])[:3]
    notable = [name for name in most if growth[name] * 10 >= growth[most[0]]]
    yield SIZE_GROWTH.finding(
        None,
        f"The wheel has grown from {sized(before)} in {old.filename.version} to {sized(after)},"
        f" most in {listed(f'{name} (+{sized(growth[name])})' for name in notable)}."
        f"{_kinds_that_grew(was, now, after - before)}",
        "`wheelkit show --sizes` says where the bytes go, and what would shrink it.",
    )


def _kinds_that_grew(old: LoadModel, new: LoadModel, growth: int) -> str:
    before, after = (Weights(each, no_progress).by_label() for each in (old, new))
    grown = [(label, n) for label, n in (after - before).most_common(4) if 10 * n >= growth]
    return f" By content: {listed(f'{label} (+{sized(n)})' for label, n in grown)}." * bool(grown)
