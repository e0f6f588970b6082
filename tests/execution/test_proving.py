"""`repair --run`, and `--run` without code."""

import wheelkit
from tests.execution.running import check_run
from tests.support import fakes
from tests.support.cli import wheelkit as command
from tests.support.compilers import extension
from tests.support.rig import plain
from tests.support.targets import HOST

ABORTS = "void on_load(void) { *(volatile int *)0 = 1; }"
FLAGGED = """\
import ctypes
try:
    from . import ext
except ImportError:
    ext = None
def work():
    assert ext is None or ctypes.PyDLL(ext.__file__).run() > 0
"""
WORK = "import pkg; pkg.work()"


def repair(wheels, python, stock, **options):
    folder = wheels.folder()
    (report,) = wheelkit.repair(stock, folder, run=True, python=python.executable, **options).wheels
    assert len(list(folder.glob("*"))) == (report.exit_code == 0)
    return report, {each.rule: each for each in report.findings}


def test_a_wheel_that_is_worse_is_not_written(wheels, target, python):
    stock = wheels.package(target, fakes.cublas_caller(target), init=FLAGGED)
    report, found = repair(wheels, python, stock, run_code=WORK)
    assert "the code passed before the repair and raised after it" in found["run-worse"].message
    assert (report.exit_code, report.output) == (1, None)
    assert "pkg.ext raised before the repair and passed" in found["run-differs"].message
    assert repair(wheels, python, stock, run_code=WORK, needed="gpu")[0].output


def test_a_crash_is_worse_than_an_exception(wheels, target, python):
    source = fakes.CUBLAS_CALLER + "void on_load(void) { if (run() < 0) die(134); }"
    stock = wheels.package(target, extension(target, source, links=[fakes.cublas(target)]))
    assert "raised before the repair and" in repair(wheels, python, stock)[1]["run-worse"].message


def test_what_failed_before_is_reported_and_stops_nothing(wheels, target, python):
    report, found = repair(wheels, python, wheels.package(target, plain(target), init="1 / 0"))
    assert (report.exit_code, found["import-failed"].severity) == (0, "warning")


def test_it_is_compared_with_the_hosts_libraries_too(wheels, target, python):
    cublas = fakes.cublas(target)
    stock = wheels.package(target, fakes.cublas_caller(target), init="from . import ext")
    loaded = target.pick(
        elf="ctypes.CDLL({!r}, os.RTLD_NOLOAD)",
        pe="assert ctypes.windll.kernel32.GetModuleHandleW({!r})",
    )
    code = f"import ctypes, os, pkg; {loaded.format(cublas.name)}"
    _, found = repair(wheels, python, stock, run_code=code, add_path=cublas.parent)
    assert found["run-worse"].message.startswith("With this machine's libraries")


def test_the_checks_config_does_not_turn_it_on(wheels, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        "[tool.wheelkit.check]\nrun = true\nrun-code = 'print(6 * 7)'"
    )
    stock = wheels.package(HOST, plain(HOST))
    assert wheelkit.repair(stock).wheels[0].execution is None
    assert "  | 42" in command("repair", stock, "--run", cwd=tmp_path).lines


def test_a_repair_that_ran_nothing_writes_nothing(wheels):
    (report,) = wheelkit.repair(wheels.package("cp27-cp27m-win32"), run=True).wheels
    assert (report.output, report.findings[-1].rule) == (None, "not-executed")


def test_every_module_is_imported_by_itself(wheels, target, python):
    wheel = wheels.package(target, extension(target, ABORTS), plain(target, name="sound"))
    checked = check_run(wheel, python)
    outcomes = {each["name"]: each["outcome"] == "passed" for each in checked.execution["modules"]}
    assert (checked.status, outcomes) == (1, {"pkg.ext": False, "pkg.sound": True})


def test_an_optional_module_is_no_error(wheels, target, python):
    checked = check_run(wheels.package(target, fakes.cublas_caller(target), init=FLAGGED), python)
    assert (checked.status, checked.only("import-failed")["severity"]) == (0, "warning")
