"""A lazy library whose absence still fails the import."""

import pytest

import wheelkit
from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.rig import findings, trips
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel, unpack

FALLS_BACK = """\
try:
    from . import ext
    import ctypes
    call = ctypes.PyDLL(ext.__file__).run
except ImportError:
    def call():
        return "cpu"
"""
FLAG = "try:\n    from . import ext\n    HAS_GPU = True\nexcept ImportError:\n    HAS_GPU = False\n"
TRY = """
    try:
        import pkg
    except ImportError as error:
        print(error.name, error)
    else:
        import probe
        before = len(probe.mapped("cublas"))
        print(before, pkg.ext.__file__[-3:], pkg.c.run(), len(probe.mapped("cublas")))
"""


def test_the_import_fails_without_the_library_and_does_not_load_it(bench, target, python):
    stock = fakes.package(bench.folder, target, fakes.cublas_caller(target))
    site, cublas = bench.repair(stock, needed="cublas").site, fakes.cublas(target)
    absent = python.run(TRY, site)
    assert absent.lines[0].startswith(f"pkg.ext cannot load {cublas.name}, which pkg 1.0")
    assert ("pip install nvidia-cublas-cu12" in absent.stdout, absent.stderr) == (True, "")

    present = [f"0 {target.module_suffix[-3:]} 100 1"]
    variable = target.pick(elf="LD_LIBRARY_PATH", pe="PATH")
    assert python.run(TRY, site, env={variable: cublas.parent}).lines == present
    fakes.place(fakes.pip_folder(site, target, "cublas"), cublas)
    assert python.run(TRY, site).lines == present


def test_a_library_that_lacks_its_driver_is_missing_too(bench, target, python):
    driver = fakes.fake(target, "cuda-driver", "EXPORT int cuInit(int flags) { return 0; }")
    source = "IMPORT int cuInit(int); EXPORT int cublasCreate_v2(void *h) { return cuInit(0); }"
    cublas = fakes.fake(target, "cublas", source, links=[driver])
    stock = fakes.package(bench.folder, target, fakes.cublas_caller(target))
    outcome = python.run(TRY, bench.repair(stock, needed="gpu").site, env=fakes.found_in(cublas))
    assert f"{driver.name} is missing" in outcome.stdout


def test_a_fallback_still_runs_unless_lazy_is_asked_for(bench, wheels, target, python):
    stock = wheels.package(target, fakes.cublas_caller(target), init=FALLS_BACK)
    code, result = "import pkg; print(pkg.call())", bench.repair(stock)
    assert "pkg/__init__.py:5 falls back" in result.actions("needed")[fakes.module_path(target)]
    assert python.run(code, result.site).lines == ["cpu"]
    assert python.run(code, result.site, env=fakes.found_in(fakes.cublas(target))).lines == ["100"]

    asked = bench.repair(stock, lazy="cublas")
    assert python.run(code, asked.site).lines == [fakes.NO_CUBLAS]
    assert (
        "pkg/__init__.py:5" in trips("import-guard", asked.wheel, result.wheel, "warning").message
    )


def test_a_flag_is_warned_of_and_stays_lazy(bench, wheels):
    result = bench.repair(wheels.package(LINUX, fakes.cublas_caller(LINUX), init=FLAG))
    (finding,) = result.findings("import-guard")
    assert (finding.severity, "--needed" in finding.fix, result.actions("needed")) == (
        "warning",
        True,
        {},
    )


@pytest.mark.parametrize(("other", "is_needed"), [("", True), ("from . import ext", False)])
def test_every_import_must_be_guarded(bench, wheels, other, is_needed):
    init = "try:\n    from .gpu import call\nexcept ImportError:\n    from .cpu import call"
    files = {
        "pkg/gpu.py": "from .ext import call",
        "pkg/cpu.py": "def call(): return 1",
        "pkg/other.py": other,
    }
    result = bench.repair(wheels.package(LINUX, fakes.cublas_caller(LINUX), init=init, files=files))
    assert bool(result.actions("needed")) == is_needed


def test_a_backend_is_told_of_needed_and_a_wheel_that_stands_alone_is_not(wheels):
    def wheel(requirement, **options):
        files = {"ext.abi3.so": fakes.cublas_caller(LINUX)}
        stock = build_wheel(
            wheels.folder(),
            LINUX,
            files,
            name="solver_cu12",
            metadata=[f"Requires-Dist: {requirement}"],
        )
        return wheelkit.repair(stock, wheels.folder(), **options).wheels[0]

    backend, alone, cured = wheel("solver>=1"), wheel("numpy"), wheel("solver", needed="gpu")
    assert trips("gpu-backend", backend.output, alone.output, "warning") in backend.findings
    assert findings(cured.output, "gpu-backend") == []
    trips("needed-at-import", cured.output, alone.output, "warning")
    code = "try: import ext\nexcept ImportError: print('cpu')"
    assert python_for(LINUX).run(code, unpack(cured.output, wheels.folder())).lines == ["cpu"]


def test_kokkos_is_not_left_to_abort(bench, target, python):
    source = """void on_load(void) { if (run() < 0) { say("Kokkos::initialize()"); die(134); } }"""
    module = extension(target, fakes.CUBLAS_CALLER + source, links=[fakes.cublas(target)])
    site = bench.repair(fakes.package(bench.folder, target, module)).site
    assert "cannot load" in python.run(TRY, site).lines[0]


def test_a_library_that_ctypes_may_fail_to_open_stays_eager(bench, wheels, target):
    part = library(
        target, target.library_name("part"), fakes.CUBLAS_CALLER, links=[fakes.cublas(target)]
    )
    init = (
        f"import ctypes\npath = __path__[0] + '/{part.name}'\ntry:\n    lib = ctypes.CDLL(path)\n"
    )
    stock = wheels.package(
        target, part, init=init + "except OSError:\n    from . import cpu as lib"
    )
    assert "falls back" in bench.repair(stock).findings("stays-eager")[0].message
    assert bench.refusal(stock, needed="cublas").findings("cannot-be-lazy")


def test_needed_and_lazy_contradict_each_other(wheels):
    with pytest.raises(wheelkit.WheelkitError, match="both"):
        wheelkit.repair(wheels.pure(), lazy="cublas", needed="cublas")


def test_modules_that_are_tried_in_turn_keep_their_fallback(bench, target, python):
    init = "import importlib\nfor name in ('.ext', '.cpu'):\n"
    init += (
        " try: chosen = importlib.import_module(name, __name__); break\n except ImportError: pass"
    )
    files = {"pkg/__init__.py": init, "pkg/cpu.py": ""}
    stock = fakes.package(bench.folder, target, fakes.cublas_caller(target), files=files)
    code = "import pkg; print(pkg.chosen.__name__)"
    assert python.run(code, bench.repair(stock).site).lines == ["pkg.cpu"]
