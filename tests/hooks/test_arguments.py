"""The call that loads a library behaves like any other call."""

from tests.hooks import arguments
from tests.support import fakes
from tests.support.compilers import NATIVE, extension, import_library
from tests.support.repairing import repair


def test_first_and_second_calls_get_the_same_arguments(python, target, tmp_path):
    acme, ext = arguments.build(target)
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path, **fakes.lazy_acme(tmp_path))
    assert "ImportError" in python.run("import pkg", repaired.stock_site).stderr

    for case in arguments.cases(target):
        code = f"import pkg; print('imported'); print(pkg.c.{case}()); print(pkg.c.{case}())"
        assert python.run(code, repaired.stock_site, preload=[acme]).lines == arguments.EAGER, case
        assert python.run(code, repaired.site, env=fakes.found_in(acme)).lines == arguments.LAZY, (
            case
        )


def test_cpp_exception_passes_through_the_first_call(python, target, tmp_path):
    if target.is_windows:
        helpers = ["_CxxThrowException", "__CxxFrameHandler3", "__std_terminate"]
        runtime = [import_library(target, "vcruntime140.dll", helpers)]
        options = {"cflags": ["-fexceptions"]}
    else:
        runtime, options = [], {"compiler": "gcc", "ldflags": ["-lstdc++"]}
    source = NATIVE / "exceptions.cpp"
    acme = fakes.fake(target, "acme", source, defines={"THROWER": 1}, links=runtime, **options)
    ext = extension(target, source, links=[acme, *runtime], **options)
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path, **fakes.lazy_acme(tmp_path))
    code = "import pkg; print(pkg.c.run(7)); print(pkg.c.run(8))"
    expected = ["unwound", "7", "unwound", "8"]

    assert "ImportError" in python.run(code, repaired.stock_site).stderr
    assert python.run(code, repaired.stock_site, preload=[acme]).lines == expected
    assert python.run(code, repaired.site, env=fakes.found_in(acme)).lines == expected
