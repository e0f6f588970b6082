"""Lists the C libraries' symbols, from the tables with which zig links against them."""

import io
import re
from importlib import metadata
from itertools import takewhile
from pathlib import Path

OUTPUT = Path(__file__).resolve().parents[2] / "wheelkit" / "proxy" / "compiled"
LIBC = Path(str(metadata.distribution("ziglang").locate_file("ziglang/lib/libc")))
_LAST = 0x80


def musl_symbols() -> list[str]:
    """musl has no symbol versions, so only a list tells its symbols from another library's."""
    stub = (LIBC / "musl" / "libc.S").read_text(encoding="utf-8")
    return sorted(set(re.findall(r"^\.type (\w+),", stub, re.MULTILINE)))


def late_glibc_symbols() -> list[str]:
    """Each function that no architecture had in 2.17, with its first version."""
    table = io.BytesIO((LIBC / "glibc" / "abilists").read_bytes())

    def byte() -> int:
        return table.read(1)[0]

    def text() -> str:
        return bytes(takewhile(bool, iter(byte, None))).decode()

    def run() -> list[int]:
        """Bytes up to one with the top bit set."""
        values = [byte()]
        return values if values[0] & _LAST else [*values, *run()]

    _libraries = [text() for _ in range(byte())]
    versions = [tuple(table.read(3)[:2]) for _ in range(byte())]
    _targets = [text() for _ in range(byte())]
    first: dict[str, tuple[int, ...]] = {}
    name = ""
    for _ in range(int.from_bytes(table.read(2), "little")):
        name = name or text()
        while byte() & _LAST:  # the set of targets, in LEB128
            pass
        library, oldest = byte(), min(versions[index & ~_LAST] for index in run())
        first[name] = min(first.get(name, oldest), oldest)
        name = "" if library & _LAST else name
    assert (first["malloc"], first["getrandom"]) == ((2, 0), (2, 25)), "zig's table has changed"
    return [f"{name} GLIBC_2.{first[name][1]}" for name in sorted(first) if first[name] > (2, 17)]


if __name__ == "__main__":
    for file, lines in ("musl", musl_symbols()), ("glibc", late_glibc_symbols()):
        (OUTPUT / f"{file}-symbols.txt").write_bytes("\n".join(lines).encode())
