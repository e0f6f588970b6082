"""A GPU library is not needed until its first call."""

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.repairing import repair, shown_loads
from tests.support.wheels import read_members

STEPS = """
    import pkg
    print("imported")
    print(pkg.c.cpu())
    print(pkg.c.run())
    print(pkg.c.run())
"""


def test_import_and_cpu_path_need_no_library(python, cublas_package):
    code = "import pkg; print(pkg.c.cpu())"
    assert "ImportError" in python.run(code, cublas_package.stock_site).stderr

    outcome = python.run(code, cublas_package.site)
    assert (outcome.lines, outcome.stderr) == (["42"], "")


def test_library_loads_once_at_the_first_call(python, target, cublas_package):
    cublas = fakes.cublas(target, announce=True)
    outcome = python.run(STEPS, cublas_package.site, env=fakes.found_in(cublas))
    assert outcome.lines == ["imported", "42", "cublas loaded", "100", "100"]
    assert outcome.stderr == ""


def test_show_reads_the_change_from_the_wheel(target, cublas_package):
    name, module = fakes.file_name(target, "cublas"), fakes.module_path(target)
    assert shown_loads(cublas_package.stock, name) == {module: "eager"}
    assert shown_loads(cublas_package.wheel, name) == {module: "lazy"}


def test_eager_option_leaves_the_module_alone(target, cublas_package, tmp_path):
    eager = repair(cublas_package.stock, tmp_path, eager="gpu")
    module = fakes.module_path(target)
    assert read_members(eager.wheel)[module] == read_members(eager.stock)[module]
    assert read_members(cublas_package.wheel)[module] != read_members(eager.stock)[module]


def test_helper_in_the_wheel_is_made_lazy_too(python, target, tmp_path):
    cublas = fakes.cublas(target, announce=True)
    helper = library(
        target,
        target.library_name("helper"),
        """
        IMPORT int cublasCreate_v2(size_t *);
        EXPORT int help(void) { size_t handle = 0; cublasCreate_v2(&handle); return handle + 1; }
        """,
        links=[cublas],
    )
    ext = extension(
        target,
        fakes.CUBLAS_CALLER,
        "IMPORT int help(void); EXPORT int helped(void) { return help(); }",
        links=[cublas, helper],
        ldflags=target.pick(elf=["-Wl,-rpath,$ORIGIN"], pe=[]),
    )
    repaired = repair(fakes.package(tmp_path, target, ext, helper), tmp_path)
    code = "import pkg; print('imported'); print(pkg.c.helped(), pkg.c.run())"

    assert "ImportError" in python.run(code, repaired.stock_site).stderr
    assert python.run(code, repaired.site).lines == ["imported", f"1 {fakes.NO_CUBLAS}"]
    present = python.run(code, repaired.site, env=fakes.found_in(cublas))
    assert present.lines == ["imported", "cublas loaded", "101 100"]
    assert repaired.loads(cublas.name) == {
        fakes.module_path(target): "lazy",
        f"pkg/{helper.name}": "lazy",
    }


def test_modules_at_any_installed_depth_find_their_proxy(python, target, tmp_path):
    ext = fakes.cublas_caller(target)
    folders = ["", "a/b/c/", "pkg-1.0.data/platlib/moved/"]
    stock = fakes.package(tmp_path, target, ext, files={each + ext.name: ext for each in folders})
    site = repair(stock, tmp_path).site
    # A process each, or the first module's proxy would serve the others.
    for module in ("ext", "a.b.c.ext", "moved.ext"):
        code = f"import ctypes, {module} as ext; print(ctypes.PyDLL(ext.__file__).run())"
        assert python.run(code, site, env=fakes.found_in(fakes.cublas(target))).lines == ["100"]


def test_plugin_is_converted_only_on_request(python, target, tmp_path):
    plugin = library(
        target, target.library_name("plugin"), fakes.CUBLAS_CALLER, links=[fakes.cublas(target)]
    )
    stock = fakes.package(tmp_path, target, extension(target), plugin)
    code = f"""
        import ctypes, os, pkg
        print(ctypes.CDLL(os.path.join(pkg.__path__[0], {plugin.name!r})).cpu())
    """

    default = repair(stock, tmp_path / "default")
    (note,) = default.findings("plugin-left-eager")
    assert (note.severity, note.file) == ("note", f"pkg/{plugin.name}")
    assert target.pick(elf="OSError", pe="FileNotFound") in python.run(code, default.site).stderr

    converted = repair(stock, tmp_path / "converted", lazy_plugins=True)
    assert python.run(code, converted.site).lines == ["42"]
