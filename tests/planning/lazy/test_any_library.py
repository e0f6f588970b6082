"""Libraries outside the catalog, and libraries that the wheel itself ships."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.repairing import refusal, repair

_CALLER = """
IMPORT int compute(void);
EXPORT int cpu(void) { return 42; }
EXPORT int run(void) { return compute(); }
"""


def _framework(target, answer):
    source = f"""
        void on_load(void) {{ say("framework {answer} loaded\\n"); }}
        EXPORT int compute(void) {{ return {answer}; }}
        EXPORT int default_type = 1, thread_count = 2;
    """
    return library(target, target.library_name("framework"), source)


def _glob(target):
    return target.pick(elf="libframework.so.*", pe="FRAME*.dll")


def test_extension_imports_without_its_optional_framework(python, target, tmp_path):
    framework = _framework(target, 1)
    stock = fakes.package(tmp_path, target, extension(target, _CALLER, links=[framework]))
    repaired = repair(stock, tmp_path, lazy=_glob(target))
    cpu = "import pkg; print(pkg.c.cpu())"

    assert "ImportError" in python.run(cpu, repaired.stock_site).stderr
    assert python.run(cpu, repaired.site).lines == ["42"]
    present = python.run(fakes.RUN, repaired.site, preload=[framework])
    assert present.lines == ["framework 1 loaded", "1"]


def test_extension_that_imports_variables_is_refused_with_their_names(target, tmp_path):
    variables = """
        IMPORT int default_type, thread_count;
        EXPORT int settings(void) { return default_type + thread_count; }
    """
    ext = extension(target, _CALLER, variables, links=[_framework(target, 1)])
    refused = refusal(fakes.package(tmp_path, target, ext), tmp_path, lazy=_glob(target))
    (finding,) = refused.findings("cannot-be-lazy")
    assert "default_type" in finding.message
    assert "thread_count" in finding.message
    assert "compute" not in finding.message


@pytest.fixture(scope="module")
def shipping(target, folder):
    shipped = _framework(target, 2)
    run_path = target.pick(elf=["-Wl,-rpath,$ORIGIN"], pe=[])
    ext = extension(target, _CALLER, links=[shipped], ldflags=run_path)
    return repair(fakes.package(folder, target, ext, shipped), folder, lazy=_glob(target))


def test_shipped_library_loads_at_the_first_call(python, target, shipping):
    code = "import pkg; print('imported'); print(pkg.c.run())"
    env = fakes.found_in(_framework(target, 1))
    assert python.run(code, shipping.stock_site).lines == ["framework 2 loaded", "imported", "2"]
    assert python.run(code, shipping.site, env=env).lines == ["imported", "framework 2 loaded", "2"]


def test_a_copy_that_is_already_loaded_serves_as_it_did(python, target, shipping):
    older = [_framework(target, 1)]
    for site in (shipping.stock_site, shipping.site):
        assert python.run(fakes.RUN, site, preload=older).lines[-1] == "1"
