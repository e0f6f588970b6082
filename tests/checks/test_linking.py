"""Symbols, and what a build leaves in a binary."""

import pytest

from tests.support.checking import findings, severities, trips
from tests.support.compilers import extension, program
from tests.support.small_wheels import BESIDE, BOTH, NOTHING, dep, dep_user, plain
from tests.support.targets import LINUX, MUSL, WINDOWS

OTHER = "EXPORT int other(void) { return 1; }"


@pytest.mark.parametrize("platform", BOTH, ids=str)
def test_a_bundled_library_lacks_a_symbol(wheels, platform):
    ext = dep_user(platform)

    found = trips(
        "missing-symbol",
        wheels.package(platform, ext, dep(platform, OTHER)),
        wheels.package(platform, ext, dep(platform)),
    )

    assert "imports dep" in found.message


def test_a_bundled_library_lacks_a_version(wheels):
    new, old = (dep(LINUX, versions=f"{name} {{ global: dep; }};") for name in ("V2", "V1"))
    ext = dep_user(LINUX, new)

    found = trips(
        "missing-symbol", wheels.package(LINUX, ext, old), wheels.package(LINUX, ext, new)
    )

    assert "the version V2" in found.message


@pytest.mark.parametrize("platform", BOTH, ids=str)
def test_a_lazy_library_lacks_a_symbol(wheels, platform):
    stock = wheels.package(platform, dep_user(platform), dep(platform))
    lazy = wheels.repaired(stock, lazy=["*dep*"])
    changed = wheels.edited(lazy, {f"pkg/{dep(platform).name}": dep(platform, OTHER)})

    trips("missing-symbol", changed, lazy, "warning")


@pytest.mark.on_host(LINUX)
def test_a_symbol_that_nothing_provides(wheels):
    def ext(declaration, call):
        source = f"IMPORT {declaration}; EXPORT int run(double x) {{ return {call}; }}"
        return extension(LINUX, source, compiler="gcc")

    forgotten = ext("int forgotten(void)", "forgotten()")
    from_libm = ext("double lgamma(double)", "lgamma(x)")
    optional = ext("__attribute__((weak)) int maybe(void)", "maybe ? maybe() : 0")
    tag = "cp310-abi3-manylinux_2_39_x86_64"

    found = trips(
        "undefined-symbol", wheels.package(tag, forgotten), wheels.package(tag, from_libm)
    )

    assert "forgotten" in found.message
    assert findings(wheels.package(tag, optional)) == []
    shared = wheels.package(tag, forgotten, init="CDLL(path, RTLD_GLOBAL)")
    assert severities(shared, "undefined-symbol") == {"warning"}
    for name, severity in {"numpy": "error", "torch": "warning", "pkg-core": "warning"}.items():
        wheel = wheels.package(tag, forgotten, metadata=[f"Requires-Dist: {name}"])
        assert severities(wheel, "undefined-symbol") == {severity}
    unlinked = dep(LINUX, "EXPORT int forgotten(void) { return 1; }")
    assert severities(wheels.package(tag, forgotten, unlinked), "undefined-symbol") == {"error"}


def test_symbols_on_musl(wheels):
    def wheel(symbol):
        source = f"IMPORT int {symbol}(void); EXPORT int run(void) {{ return {symbol}(); }}"
        return wheels.package(MUSL, extension(MUSL, source))

    trips("undefined-symbol", wheel("forgotten"), wheel("getpid"))
    ext = dep_user(MUSL)
    trips(
        "missing-symbol",
        wheels.package(MUSL, ext, dep(MUSL, OTHER)),
        wheels.package(MUSL, ext, dep(MUSL)),
    )


def test_libpython(wheels):
    libpython = dep(LINUX, name="libpython3.12.so.1.0")
    stock = wheels.package(LINUX, dep_user(LINUX, libpython))
    source = "IMPORT int dep(void); int main(void) { return dep(); }"
    embedder = program(LINUX, "app", source, links=[libpython], ldflags=BESIDE)

    trips("links-libpython", stock, wheels.package(LINUX, embedder, libpython))
    assert {finding.rule for finding in findings(stock)} == {"links-libpython"}


@pytest.mark.on_host(LINUX)
def test_a_library_that_is_linked_but_unused(wheels):
    def ext(source):
        return extension(LINUX, source, links=[dep(LINUX)], ldflags=BESIDE, compiler="gcc")

    tag, options = "cp310-abi3-manylinux_2_39_x86_64", {"exclude": ["libdep*"]}
    used = wheels.package(LINUX, dep_user(LINUX))

    trips("unused-library", wheels.package(tag, ext(NOTHING)), used, "warning", **options)
    assert severities(wheels.package(tag, ext(NOTHING), dep(LINUX)), "unused-library") == {"note"}


@pytest.mark.parametrize(
    ("entry", "severity"),
    [("/home/me/build", "warning"), ("lib", "warning"), ("/usr/local/cuda/lib64", "note")],
)
def test_run_paths(wheels, entry, severity):
    def wheel(run_path):
        return wheels.package(LINUX, plain(LINUX, ldflags=[f"-Wl,-rpath,{run_path}"]))

    assert entry in trips("absolute-run-path", wheel(entry), wheel("$ORIGIN"), severity).message


@pytest.mark.parametrize("name", ["ucrtbased.dll", "VCRUNTIME140_1D.dll", "python312_d.dll"])
def test_a_debug_runtime(wheels, name):
    def wheel(dll):
        return wheels.package(WINDOWS, dep_user(WINDOWS, dep(WINDOWS, name=dll)))

    trips("debug-runtime", wheel(name), wheel("vcruntime140_1.dll"))
    assert len(findings(wheel(name))) == 1


def test_a_stale_cpp_runtime(wheels):
    def linked_by(binary, minor):
        content = bytearray(binary.read_bytes())
        linker_version = int.from_bytes(content[0x3C:0x40], "little") + 26
        content[linker_version : linker_version + 2] = [14, minor]
        return bytes(content)

    def wheel(minor):
        runtime = dep(WINDOWS, name="msvcp140.dll")
        ext = linked_by(dep_user(WINDOWS, runtime), 40)
        return wheels.of(WINDOWS, {"p/ext.pyd": ext, "p/msvcp140.dll": linked_by(runtime, minor)})

    assert "14.16" in trips("stale-cpp-runtime", wheel(16), wheel(40), "warning").message


@pytest.mark.parametrize(
    ("platform", "compiler"), [(LINUX, "gcc"), (WINDOWS, "x86_64-w64-mingw32-gcc")], ids=str
)
@pytest.mark.on_host(LINUX)
def test_debug_sections(wheels, platform, compiler):
    debug = dep(platform, compiler=compiler, cflags=["-g"])
    tag = platform.pick(elf="py3-none-manylinux_2_39_x86_64", pe=platform)

    trips("debug-symbols", wheels.package(tag, debug), wheels.package(tag, dep(platform)), "note")


def test_the_most_debug_information_is_told_first(wheels):
    files = {"pkg/ext.a.pdb": bytes(1 << 20), "pkg/ext.pdb": bytes(2 << 20)}
    files["pkg/ext.a.dll"] = dep(WINDOWS)
    wheel = wheels.package(WINDOWS, plain(WINDOWS), files=files)
    told = [each.file for each in findings(wheel) if each.rule == "debug-symbols"]
    assert told == ["pkg/ext.pdb", "pkg/ext.a.pdb"]


def test_a_pdb_file(wheels):
    def wheel(name):
        return wheels.package(WINDOWS, plain(WINDOWS), files={name: bytes(1 << 20)})

    trips("debug-symbols", wheel("pkg/ext.pdb"), wheel("pkg/insulin.pdb"), "warning")
