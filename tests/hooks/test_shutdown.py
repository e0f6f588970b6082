"""At exit, a library that loaded late shuts down before the destructors that call it."""

import pytest

from tests.execution.running import check_run
from tests.support import fakes
from tests.support.cli import repair
from tests.support.compilers import NATIVE, extension

DESTROYED = {"static destroyed", "thread-local destroyed"}
CALLED_AFTER_SHUTDOWN = 70


def _build(target, folder, name, function):
    defines = {"RELEASE": function}
    gpu = fakes.fake(target, name, NATIVE / "shutdown_library.c", defines=defines)
    ext = extension(target, NATIVE / "shutdown_caller.c", defines=defines, links=[gpu])
    return gpu, fakes.package(folder, target, ext)


@pytest.fixture(scope="module")
def with_failure_value(target, folder):
    cublas, stock = _build(target, folder, "cublas", "cublasDestroy_v2")
    return cublas, repair(stock, folder)


def test_destructors_survive_as_in_the_eager_build(python, with_failure_value):
    cublas, repaired = with_failure_value
    eager = python.run(fakes.RUN, repaired.stock_site, preload=[cublas])
    assert set(eager.lines) == {"0", *DESTROYED}

    lazy = python.run(fakes.RUN, repaired.site, env=fakes.found_in(cublas))
    assert (lazy.lines, lazy.stderr) == (eager.lines, "")


def test_a_run_shows_no_trace_of_the_skipped_calls(python, with_failure_value):
    lines = check_run(with_failure_value[1].wheel, python, "import pkg").lines
    assert set(lines) >= DESTROYED
    assert [line for line in lines if "skipped at exit" in line] == []


@pytest.mark.parametrize("installed", [True, False], ids=["installed", "missing"])
def test_destructor_may_make_the_first_call(python, with_failure_value, installed):
    cublas, repaired = with_failure_value
    env = fakes.found_in(cublas) if installed else {}
    assert set(python.run("import pkg", repaired.site, env=env).lines) == DESTROYED


def test_function_without_a_failure_value_needs_an_eager_library(python, target, tmp_path):
    acme, stock = _build(target, tmp_path, "acme", "acme_release")
    *config, _, _ = fakes.lazy_acme(tmp_path)

    lazy = repair(stock, tmp_path / "lazy", *config, "--lazy", "acme")
    outcome = python.run(fakes.RUN, lazy.site, env=fakes.found_in(acme))
    assert outcome.status == CALLED_AFTER_SHUTDOWN

    eager = repair(stock, tmp_path / "eager", *config, "--eager", "acme", "--exclude", "acme")
    assert set(python.run(fakes.RUN, eager.site, preload=[acme]).lines) == {"0", *DESTROYED}


def test_destructor_that_checks_its_calls_gets_what_it_accepts(python, target, tmp_path):
    functions = "EXPORT int cudaFree(void *p) { return 0; }"
    functions += "EXPORT int cudaSetDevice(int n) { return 0; }"
    cudart = fakes.fake(target, "cudart", functions)
    source = """IMPORT int cudaFree(void *); IMPORT int cudaSetDevice(int);
        EXPORT int run(void) { return cudaFree(0) + cudaSetDevice(0); }
        void on_unload(void) {
            enum { cudaErrorCudartUnloading = 4 };
            if (!cudaFree(0) && cudaSetDevice(0) == cudaErrorCudartUnloading) say("accepted\\n");
        }"""
    stock = fakes.package(tmp_path, target, extension(target, source, links=[cudart]))
    outcome = python.run(fakes.RUN, repair(stock, tmp_path).site, env=fakes.found_in(cudart))
    assert outcome.lines == ["0", "accepted"]


def test_a_users_library_is_skipped_at_exit_only_on_request(python, target, tmp_path):
    acme, stock = _build(target, tmp_path, "acme", "acme_release")
    options = fakes.lazy_acme(tmp_path, {"acme_*": -1})
    called = repair(stock, tmp_path / "called", *options)
    assert (
        python.run(fakes.RUN, called.site, env=fakes.found_in(acme)).status == CALLED_AFTER_SHUTDOWN
    )

    with options[1].open("a") as config:
        config.write("exit-error = 0\n")
    skipped = repair(stock, tmp_path / "skipped", *options)
    lines = python.run(fakes.RUN, skipped.site, env=fakes.found_in(acme)).lines
    assert set(lines) == {"0", *DESTROYED}
