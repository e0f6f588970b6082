"""`--optional`: variables bound as the importer loads, or else replaced by placeholders."""

import pytest

import wheelkit
from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.summing_libraries import package
from tests.support.targets import LINUX, WINDOWS

pytestmark = pytest.mark.on_host(LINUX)

CXX = {"compiler": "gcc", "ldflags": ["-Wl,--no-as-needed", "-lstdc++"]}
ACME = """
EXPORT int acme_count = 3, acme_table[4] = {5, 6, 7, 8};
EXPORT int acme_bump(void) { return ++acme_count; }
EXPORT int acme_is(int *count, void *bump) { return count == &acme_count && bump == acme_bump; }
"""
USER = """
IMPORT int acme_count, acme_table[], acme_bump(void), acme_is(int *, int (*)(void));
static int early, *volatile third = &acme_table[2];
void on_load(void) { early = acme_count; }
EXPORT int at_load(void) { return early; }
EXPORT int indexed(void) { return *third; }
EXPORT int written(void) { acme_count = 40; return acme_count; }
EXPORT int bumped(void) { return acme_bump(); }
EXPORT int same(void) { return acme_is(&acme_count, acme_bump); }
"""
CLASSES = """// C++
#include <typeinfo>
struct __attribute__((visibility("default"))) Shape { virtual int sides(); };
struct __attribute__((visibility("default"))) Fault { virtual ~Fault(); };
"""


def results(site, names, **options):
    code = f"import pkg; print(*(pkg.c[name]() for name in {names.split()}))"
    return python_for(LINUX).run(code, site, **options).lines


@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now,-z,relro"], ["-Wl,-z,norelro"]], ids=str)
def test_it_is_the_eager_build_with_the_library_and_has_placeholders_without(build_machine, flags):
    acme = fakes.fake(LINUX, "acme", ACME)
    stock = package(
        build_machine.folder, LINUX, extension(LINUX, USER, links=[acme], ldflags=flags)
    )
    config = fakes.lazy_acme(build_machine.folder, {"acme_*": -1})["config"]
    result = build_machine.repair(stock, optional="acme", config=config)
    names = "at_load indexed written bumped same"
    assert results(result.site, names, env=fakes.found_in(acme)) == ["3 7 40 41 1"]
    assert results(result.site, names) == ["0 0 40 -1 -1"]
    assert "reads zeros from acme_count" in result.findings("placeholder-variable")[0].message
    imports = [i for b in wheelkit.show(result.wheel).wheels[0].binaries for i in b.imports]
    assert {(i.library, i.load) for i in imports if i.optional} == {(acme.name, "lazy")}


def test_each_importer_of_one_library_is_bound(build_machine):
    acme = fakes.fake(LINUX, "acme", ACME)
    modules = (extension(LINUX, USER, links=[acme], name=name) for name in ("ext", "other"))
    result = build_machine.repair(
        package(build_machine.folder, LINUX, *modules), optional=acme.name
    )
    code = "import ctypes, pkg, pkg.other as o; pkg.c.written(); c = ctypes.CDLL(o.__file__)\n"
    code += "print(c.bumped(), c.same())"
    assert python_for(LINUX).run(code, result.site, env=fakes.found_in(acme)).lines == ["41 1"]


def test_vtables_and_type_information_are_the_librarys(build_machine, tmp_path):
    def cxx(text):
        (path := tmp_path / f"{len(text)}.cpp").write_text(f'#include "fixture.h"\n{CLASSES}{text}')
        return path

    defined = """int Shape::sides() { return 3; } Fault::~Fault() {}
        EXPORT int acme_is(Shape *s) { return &typeid(*s) == &typeid(Shape); }
        EXPORT void acme_fail() { throw Fault(); }"""
    used = """IMPORT int acme_is(Shape *); IMPORT void acme_fail();
        EXPORT int virtual_call() { Shape *volatile s = new Shape; return s->sides(); }
        EXPORT int tried() { try { return virtual_call(); } catch (...) { return -1; } }
        EXPORT int identity() { Shape s; return acme_is(&s); }
        EXPORT int caught() { try { acme_fail(); } catch (Fault &) { return 9; } return 0; }
        EXPORT int passed() {
            try { throw 1; } catch (Fault &) { return -1; } catch (int) { return 2; }
        }"""
    acme = fakes.fake(LINUX, "acme", cxx(defined), **CXX)
    module = extension(LINUX, cxx(used), links=[acme], **CXX)
    result = build_machine.repair(
        package(build_machine.folder, LINUX, module), optional=acme.name, add_path=acme.parent
    )
    names = "virtual_call identity caught passed"
    assert results(result.site, names, env=fakes.found_in(acme)) == ["3 1 9 2"]
    assert results(result.site, "passed tried") == ["2 -1"]


def test_a_variable_that_the_catalog_knows_needs_no_option(build_machine):
    source = "EXPORT long CUTENSOR_COMPUTE_DESC_32F = 7; EXPORT int cutensorCreate(long *h) {}"
    cutensor = library(LINUX, "libcutensor.so.2", source)
    use = (
        "IMPORT long CUTENSOR_COMPUTE_DESC_32F; EXPORT int run(void) { return"
        " CUTENSOR_COMPUTE_DESC_32F; }"
    )
    result = build_machine.repair(
        package(build_machine.folder, LINUX, extension(LINUX, use, links=[cutensor]))
    )
    assert result.findings("placeholder-variable") == []
    assert results(result.site, "run") == ["0"]
    assert results(result.site, "run", env=fakes.found_in(cutensor)) == ["7"]


def test_lazy_names_the_option_and_the_command_that_is_printed_cures(build_machine, target, python):
    source = "EXPORT int cublasFlag = 1;"
    use = "IMPORT int cublasFlag; EXPORT int run(void) { return cublasFlag; }"
    cublas = fakes.fake(target, "cublas", source)
    stock = package(build_machine.folder, target, extension(target, use, links=[cublas]))
    assert build_machine.refusal(stock, lazy="cublas").findings("cannot-be-lazy")
    (outlook,) = build_machine.repair(stock, passes_check=False).findings("still-fails")
    assert outlook.remedy == ("--optional", "cublas")
    cured = build_machine.repair(stock, optional="cublas")
    assert (cured.findings("still-fails"), python.run(fakes.RUN, cured.site).lines) == ([], ["0"])


def test_a_thread_local_variable_is_refused(build_machine):
    acme = fakes.fake(LINUX, "acme", "EXPORT __thread int acme_count;")
    use = "IMPORT __thread int acme_count; EXPORT int run(void) { return acme_count; }"
    stock = package(build_machine.folder, LINUX, extension(LINUX, use, links=[acme]))
    refusal = build_machine.refusal(stock, optional=acme.name, add_path=acme.parent)
    assert "thread-local" in refusal.findings("cannot-be-lazy")[0].message


@pytest.mark.parametrize("init", ["", "from . import ext"], ids=["by ctypes", "by import"])
def test_it_binds_on_windows_too(build_machine, wheels, init):
    acme = fakes.fake(WINDOWS, "acme", ACME)
    # Windows cannot put an imported variable's address in a static initialiser.
    source = USER.replace(", *volatile third = &acme_table[2]", "")
    module = extension(WINDOWS, source.replace("*third", "acme_table[2]"), links=[acme])
    config = fakes.lazy_acme(build_machine.folder, {"acme_*": -1})["config"]
    stock = wheels.package(WINDOWS, module, init=init)
    refusal = build_machine.refusal(stock, optional="acme", config=config)
    assert "variable for acme_bump" in refusal.findings("cannot-be-lazy")[0].message
    site = build_machine.repair(stock, optional="acme", config=config, add_path=acme.parent).site
    code = """
        import ctypes, pkg
        c = ctypes.CDLL(pkg.__path__[0] + "/ext.pyd")
        print(c.at_load(), c.indexed(), c.written(), c.bumped(), c.same())
    """
    python = python_for(WINDOWS)
    assert python.run(code, site, env=fakes.found_in(acme)).lines == ["3 7 40 41 1"]
    assert python.run(code, site).lines == ["0 0 40 -1 -1"]


def test_weak_references_are_those_of_the_library_that_is_found(build_machine):
    def release(*names):
        return fakes.fake(LINUX, "acme", *(f"EXPORT int {n}(void) {{ return 1; }}" for n in names))

    use = "".join(
        f"__attribute__((weak)) IMPORT int acme_{n}(void);"
        f"EXPORT int {n}(void) {{ return acme_{n} ? acme_{n}() : 0; }}"
        for n in ("kept", "dropped", "added")
    )
    use += "IMPORT int acme_strong(void); EXPORT int run(void) { return acme_strong(); }"
    module = extension(LINUX, use, links=[release("acme_strong", "acme_kept", "acme_dropped")])
    result = build_machine.repair(
        package(build_machine.folder, LINUX, module), optional="libacme.so.1"
    )
    installed = fakes.found_in(release("acme_kept", "acme_added"))
    assert results(result.site, "kept dropped added", env=installed) == ["1 0 1"]
    assert results(result.site, "added") == ["0"]
