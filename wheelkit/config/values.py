"""Converters from what a user wrote to an option's value. Each raises ValueError with the cause."""

import keyword
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from wheelkit.archive.linux_tags import parse_tag


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def text(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be a text that is not empty")
    return value.strip()


def texts(value: object) -> tuple[str, ...]:
    if isinstance(value, str | os.PathLike):
        return (text(value),)
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise ValueError("it must be a text or a list of texts")
    return tuple(map(text, value))


def _split(value: object, separator: str) -> tuple[str, ...]:
    """Scripts pass empty lists, as in `--exclude "$UNWANTED"`."""
    given = [value] if isinstance(value, str) else value
    if isinstance(given, list | tuple):
        given = [item for item in given if not isinstance(item, str) or item.strip()]
    parts = (part.strip() for item in texts(given) for part in re.split(separator, item))
    return tuple(filter(None, parts))


def library_patterns(value: object) -> tuple[str, ...]:
    """No library's name holds either host's list separator, so both split on every host."""
    return _split(value, r"[;:](?![\\/])")


def folders(value: object) -> tuple[Path, ...]:
    """`;` separates on every host, so that one command line serves them all."""
    return tuple(Path(part).expanduser() for part in _split(value, f"[;{os.pathsep}]"))


def package_names(value: object) -> tuple[str, ...]:
    return tuple(map(module_name, _split(value, "[;:]")))


def one_of(*choices: str) -> Callable[[object], str]:
    def convert(value: object) -> str:
        if text(value) not in choices:
            raise ValueError(f"it must be {', '.join(choices[:-1])} or {choices[-1]}")
        return text(value)

    return convert


def linux_tag(value: object) -> str:
    tag = text(value).lower()
    if tag != "auto" and not parse_tag(tag) and not re.fullmatch(r"linux_\w+", tag):
        raise ValueError("it must be auto or a Linux tag, such as manylinux_2_28_x86_64")
    return tag


def macos_version(value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[1-9][0-9](\.[0-9]{1,2}){0,2}", text(value))):
        raise ValueError('it must be a release of macOS, as a text such as "11.0"')
    return text(value)


def macos_arches(value: object) -> tuple[str, ...]:
    return tuple(map(one_of("arm64", "x86_64", "i386", "universal2", "intel"), _split(value, ",")))


def path(value: object) -> Path:
    return Path(text(value)).expanduser()


def program(value: object) -> str | Path:
    """A bare name is for PATH to resolve, so it is not relative to the config file."""
    name = text(value)
    return path(name) if "/" in name or os.sep in name else name


def programs(value: object) -> tuple[str | Path, ...]:
    return tuple(dict.fromkeys(map(program, texts(value))))


def folder_suffix(value: object) -> str:
    """It may hold `/`, which puts the folder inside a package of the distribution's name."""
    suffix = text(value)
    parts = f"name{suffix}".split("/")
    if re.search(r'[<>:;"\\|?*$\x00-\x1f]', suffix) or any(
        not part or part.endswith((".", " ", ".data", ".dist-info")) for part in parts
    ):
        raise ValueError("it must end a folder's name, as .libs does")
    return suffix


def integer_in(lowest: int, highest: int) -> Callable[[object], int]:
    def convert(value: object) -> int:
        if isinstance(value, str) and value.strip().isdecimal():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
            raise ValueError(f"it must be a whole number from {lowest} to {highest}")
        return value

    return convert


def extra_name(value: object) -> str:
    name = text(value)
    if not re.fullmatch(r"[A-Za-z0-9]+([-_.]+[A-Za-z0-9]+)*", name):
        raise ValueError("an extra's name holds letters and digits, joined by '-'")
    return canonicalize_name(name)


def extra_names(value: object) -> tuple[str, ...]:
    return tuple(map(extra_name, _split(value, ",")))


def module_name(value: object) -> str:
    name = text(value)
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split(".")):
        raise ValueError("it must be a module's import name, such as mypkg.gpu")
    if name.partition(".")[0] in sys.stdlib_module_names:
        raise ValueError("the standard library has that name")
    return name


def providers(value: object) -> tuple[tuple[str, str], ...]:
    """LIB=FOLDER texts, or a table from LIB to FOLDER."""
    if isinstance(value, Mapping):
        value = [f"{library}={text(folder)}" for library, folder in value.items()]
    pairs = []
    for item in texts(value):
        library, _, folder = (part.strip() for part in item.partition("="))
        place = PurePosixPath(folder.replace("\\", "/"))
        if not (library and folder) or place.is_absolute() or ".." in place.parts or ":" in folder:
            raise ValueError("it must be LIB=FOLDER, with a folder under site-packages")
        pairs.append((library, str(place)))
    return tuple(pairs)


def architectures(value: object) -> tuple[str, ...]:
    names = _split(value, r"[;,\s]")
    for name in names:
        if not re.match(r"(sm|compute|lto)_|gfx|[a-z]*[*?[]", name):
            raise ValueError(
                "it must be a GPU architecture as `wheelkit show` prints it, such as sm_75"
            )
    return names


def size(value: object) -> int:
    units = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([a-z]+)", str(value).strip().lower())
    if not found or not (count := int(float(found[1]) * (units | {"b": 1}).get(found[2], 0))):
        raise ValueError("it must be a number with MB, MiB, GB or GiB, as in 100MB")
    return count
