"""Parts a wheel into a main one and its companions, and puts such a set together again."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelkit.analysis.manifest import FILE_NAME, Manifest, read_manifest
from wheelkit.archive import Wheel, open_wheel
from wheelkit.archive.wheel.compose import compose_wheel
from wheelkit.archive.wheel.metadata import field_values, with_requirements, without_requirements
from wheelkit.core.errors import BadWheelError

# What a companion's METADATA repeats of the main wheel's.
_SHARED_FIELDS = ("Requires-Python", "License-Expression", "Home-page", "Project-URL")


def write_parts(wheel: Wheel, parts: Sequence[Sequence[str]], folder: Path) -> list[Path]:
    """The main wheel comes first."""
    filename, written = wheel.filename, []
    project = canonicalize_name(filename.distribution)
    names = [f"{project}-part{number + 1}" for number in range(len(parts))]
    for name, members in zip(names, parts, strict=True):
        own = replace(filename, distribution=name.replace("-", "_"))
        fields = [("Metadata-Version", "2.4"), ("Name", name), ("Version", filename.version)]
        fields += [("Summary", f"Libraries of {project}, which installs this by itself")]
        fields += ((key, v) for key in _SHARED_FIELDS for v in field_values(wheel.metadata, key))
        files = {
            "METADATA": "".join(f"{key}: {value}\n" for key, value in fields).encode(),
            "WHEEL": wheel.wheel_file.encode(),
            FILE_NAME: Manifest(companion_of=frozenset([project])).to_bytes(),
        }
        # The libraries' licences travel with them.
        prefix = f"{wheel.dist_info}/"
        licences = (
            m for m in wheel.members if m.startswith((f"{prefix}licenses/", f"{prefix}LICEN"))
        )
        files |= {member.removeprefix(prefix): wheel.read(member) for member in licences}
        dist_info = f"{own.distribution}-{own.version}.dist-info"
        written.append(compose_wheel(folder, own, {wheel: members}, dist_info, files))
    pins = [f"{name}=={filename.version}" for name in names]
    metadata = with_requirements(wheel.metadata, str, added=pins)
    manifest = replace(read_manifest(wheel), companions=frozenset(names))
    gone = {member for part in parts for member in part}
    return [_rewritten(wheel, {}, gone, metadata, manifest, folder), *written]


def companions_of(wheel: Wheel, others: Iterable[Path]) -> dict[str, Path | None]:
    """By distribution. Each is looked for beside the wheel, and among the others."""
    try:
        names = sorted(read_manifest(wheel).companions)
    except BadWheelError:  # reading its model says so
        return {}
    found: dict[str, Path | None] = {}
    for name in names:
        file = str(replace(wheel.filename, distribution=name.replace("-", "_")))
        places = [
            *(each for each in others if each.name == file),
            wheel.path.parent / Path(file).name,
        ]
        found[name] = next(filter(Path.is_file, places), None)
    return found


def whole_of(wheel: Wheel, others: Iterable[Path], scratch: Path) -> AbstractContextManager[Wheel]:
    """A split wheel as it is once installed, if all its parts are at hand. Otherwise itself."""
    paths = list(companions_of(wheel, others).values())
    if not (paths and all(paths)):
        return nullcontext(wheel)
    return open_wheel(_joined(wheel, filter(None, paths), scratch / "joined"))


def _joined(wheel: Wheel, companions: Iterable[Path], folder: Path) -> Path:
    """One wheel with the files that the set installs."""
    with ExitStack() as stack:
        taken, seen = {}, set(wheel.members)
        for part in (stack.enter_context(open_wheel(path)) for path in companions):
            taken[part] = [m for m in part.members if not m.startswith(f"{part.dist_info}/")]
            if twice := seen.intersection(taken[part]):
                cause = f"{part.path.name} and another part both hold {min(twice)}."
                raise BadWheelError(cause, "Use only wheels from one run of --split.")
            seen.update(taken[part])
        manifest = read_manifest(wheel)
        pins = {f"{name}=={wheel.filename.version}" for name in manifest.companions}
        metadata = without_requirements(wheel.metadata, pins)
        manifest = replace(manifest, companions=frozenset())
        return _rewritten(wheel, taken, set(), metadata, manifest, folder)


def _rewritten(
    wheel: Wheel,
    taken: dict[Wheel, list[str]],
    gone: set[str],
    metadata: str,
    manifest: Manifest,
    folder: Path,
) -> Path:
    files = {"METADATA": metadata.encode(), FILE_NAME: manifest.to_bytes()}
    gone = gone | {f"{wheel.dist_info}/{name}" for name in files}
    kept = [m for m in wheel.members if m not in gone and not wheel.record.is_exempt(m)]
    return compose_wheel(folder, wheel.filename, {**taken, wheel: kept}, wheel.dist_info, files)
