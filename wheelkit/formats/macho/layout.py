"""Constants and structures, as <mach-o/loader.h> and <mach-o/fat.h> have them."""

from struct import Struct

FAT_HEADER = Struct(">4sI")
# CPU type and subtype, offset, size, and alignment as a power of two.
FAT_ENTRIES = {b"\xca\xfe\xba\xbe": Struct(">5I"), b"\xca\xfe\xba\xbf": Struct(">2I2QI4x")}
# A Java class has its version, 45 or more, where a fat file counts its slices.
MOST_SLICES = 44
# The size of a pointer.
LITTLE_ENDIAN = {b"\xcf\xfa\xed\xfe": 8, b"\xce\xfa\xed\xfe": 4}
BIG_ENDIAN = (b"\xfe\xed\xfa\xcf", b"\xfe\xed\xfa\xce")

HEADER = Struct("<4s6I")
COMMAND = Struct("<2I")
# By the size of a pointer.
SEGMENT = {8: Struct("<2I16s4Q4I"), 4: Struct("<2I16s8I")}
SECTION = {8: Struct("<16s16s2Q8I"), 4: Struct("<16s16s9I")}
SYMBOL = {8: Struct("<I2BH8x"), 4: Struct("<I2BH4x")}

MH_EXECUTE, MH_DYLIB, MH_BUNDLE = 2, 6, 8
MH_TWOLEVEL = 0x80
ZERO_FILLED = (0x1, 0xC, 0x12)
PLATFORM_MACOS = 1

_REQUIRED = 0x80000000
LC_SEGMENTS = {8: 0x19, 4: 0x1}
LC_SYMTAB, LC_DYSYMTAB = 0x2, 0xB
LC_ID_DYLIB = 0xD
LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB = 0x18 | _REQUIRED, 0x1F | _REQUIRED
# Also the plain, lazy and upward links. Symbols name their library by its place among these.
LC_LINKS = (0xC, 0x20, 0x23 | _REQUIRED, LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB)
LC_RPATH = 0x1C | _REQUIRED
LC_CODE_SIGNATURE = 0x1D
LC_DYLD_INFO = (0x22, 0x22 | _REQUIRED)
LC_DYLD_EXPORTS_TRIE = 0x33 | _REQUIRED
LC_BUILD_VERSION = 0x32
# The older commands, each with the platform that it stands for.
LC_VERSION_MIN = {0x24: PLATFORM_MACOS, 0x25: 2, 0x2F: 3, 0x30: 4}
# In place of a link's timestamp: flags follow its versions.
DYLIB_USE_MARKER, DYLIB_USE_WEAK, DYLIB_USE_REEXPORT = 0x1A741800, 1, 2

RPATH_HEAD, DYLIB_HEAD, SIGNATURE_COMMAND = 12, 24, 16
# arm64's, which suits every architecture.
PAGE_BITS = 14

_CPUS = {7: "i686", 0x1000007: "x86_64", 0x100000C: "aarch64", 18: "ppc", 0x1000012: "ppc64"}
_SUBTYPES = {("aarch64", 2): "arm64e", ("x86_64", 8): "x86_64h"}


def arch_of(cpu: int, subtype: int) -> str:
    arch = _CPUS.get(cpu, f"machine-{cpu:#x}-{subtype:#x}")
    return _SUBTYPES.get((arch, subtype & 0xFFFFFF), arch)


def aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
