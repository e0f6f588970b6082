"""Symbol versions and shared strings, which an edit of the dynamic section can break."""

import pytest
from elftools.elf.elffile import ELFFile

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.processes import run, tool
from tests.support.repairing import repair
from tests.support.targets import LINUX, LINUX_ARM
from tests.support.wheels import unpack

pytestmark = pytest.mark.only_on(LINUX, LINUX_ARM)


def _versioned(target, name, function, answer, version):
    source = f"EXPORT int {function}(void) {{ return {answer}; }}"
    return library(target, name, source, versions=f"{version} {{ global: {function}; }};")


def _needs(path):
    """The needed libraries, and the libraries that version records name."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
        records = elf.get_section_by_name(".gnu.version_r").iter_versions()
        return needed, {record.name for record, _ in records}


@pytest.mark.parametrize("compiler", ["zig", "gcc"], ids=["lld", "gnu-ld"])
def test_three_versioned_libraries_beside_one_that_stays(python, target, tmp_path, compiler):
    gpu = [
        _versioned(target, "libcublas.so.12", "cublasInit", 1, "libcublas.so.12"),
        _versioned(target, "libcufft.so.11", "cufftCreate", 2, "libcufft.so.11"),
        # As in the real one, the version is not named after the file.
        _versioned(target, "libcustatevec.so.1", "custatevecCreate", 3, "libcustatevec.so.0"),
    ]
    kept = _versioned(target, "libkept.so.1", "kept", 4, "KEPT_1")
    ext = extension(
        target,
        """
        IMPORT int cublasInit(void), cufftCreate(void), custatevecCreate(void), kept(void);
        EXPORT int cpu(void) { return kept(); }
        EXPORT int run(void) {
            return 100 * cublasInit() + 10 * cufftCreate() + custatevecCreate();
        }
        """,
        links=[gpu[0], kept, *gpu[1:]],
        ldflags=["-Wl,-rpath,$ORIGIN"],
        compiler=compiler,
    )
    repaired = repair(fakes.package(tmp_path, target, ext, kept), tmp_path)
    names = {library.name for library in gpu}
    assert names < _needs(ext)[1]

    needed, versioned = _needs(repaired.site / fakes.module_path(target))
    assert kept.name in versioned
    assert versioned <= needed
    assert not needed & names

    cpu = "import pkg; print(pkg.c.cpu())"
    assert "ImportError" in python.run(cpu, repaired.stock_site).stderr
    assert python.run(cpu, repaired.site).lines == ["4"]
    env = {"WHEELKIT_LIBRARY_PATH": [library.parent for library in gpu]}
    assert python.run(fakes.RUN, repaired.site, env=env).lines == ["123"]


def test_call_binds_to_the_version_it_was_linked_against(python, target, tmp_path):
    old = _versioned(target, "libcublas.so.12", "cublasInit", 1, "V1")
    new = fakes.fake(
        target,
        "cublas",
        """
        EXPORT int first(void) { return 1; }
        EXPORT int second(void) { return 2; }
        __asm__(".symver first, cublasInit@V1\\n.symver second, cublasInit@@V2");
        """,
        versions="V1 { }; V2 { } V1;",
    )
    source = "IMPORT int cublasInit(void); EXPORT int run(void) { return cublasInit(); }"
    ext = extension(target, source, links=[old])
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path)

    assert python.run(fakes.RUN, repaired.stock_site, preload=[new]).lines == ["1"]
    assert python.run(fakes.RUN, repaired.site, env=fakes.found_in(new)).lines == ["1"]


@pytest.fixture(scope="module")
def gnu_linked(target, folder):
    """GNU ld stores the symbols `lib` and `Create_v2` as the tails of longer strings."""
    ext = extension(
        target,
        fakes.CUBLAS_CALLER,
        "EXPORT int lib(void) { return 7; } EXPORT int Create_v2(void) { return 8; }",
        # Nothing is imported from cuFFT, yet it stops the import.
        links=[fakes.cublas(target), fakes.fake(target, "cufft", "")],
        ldflags=["-Wl,-rpath,/x/lib"],
        compiler="gcc",
    )
    with ext.open("rb") as file:
        strings = ELFFile(file).get_section_by_name(".dynstr").data().split(b"\0")
    assert not {b"lib", b"Create_v2"} & set(strings)
    return repair(fakes.package(folder, target, ext), folder)


def test_symbols_that_share_a_string_keep_their_names(python, target, gnu_linked):
    code = "import pkg; print(pkg.c.lib(), pkg.c.Create_v2(), pkg.c.run())"
    env = fakes.found_in(fakes.cublas(target))
    assert python.run(code, gnu_linked.site, env=env).lines == ["7 8 100"]


def test_library_with_no_imported_symbol_is_not_needed(python, target, gnu_linked):
    cublas = [fakes.cublas(target)]
    assert "libcufft" in python.run(fakes.RUN, gnu_linked.stock_site, preload=cublas).stderr
    assert python.run(fakes.RUN, gnu_linked.site, preload=cublas).lines == ["100"]


def test_edited_module_survives_strip(python, target, gnu_linked, tmp_path):
    site = unpack(gnu_linked.wheel, tmp_path)
    run([tool("strip"), site / fakes.module_path(target)]).succeeded()
    assert python.run(fakes.RUN, site, env=fakes.found_in(fakes.cublas(target))).lines == ["100"]


def test_stack_does_not_become_executable(python, gnu_linked):
    code = """
        import pkg
        print(*(line.split()[1] for line in open("/proc/self/maps") if "[stack]" in line))
    """
    assert python.run(code, gnu_linked.site).lines == ["rw-p"]
