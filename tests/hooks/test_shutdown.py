"""At exit, a library that loaded late shuts down after the destructors that call it."""

import pytest

from tests.support import fakes
from tests.support.compilers import NATIVE, extension, library
from tests.support.repairing import repair
from tests.support.small_wheels import BESIDE
from tests.support.targets import LINUX

DESTROYED = {"static destroyed", "thread-local destroyed"}


def _build(target, folder, name, function, **options):
    defines = {"RELEASE": function}
    gpu = fakes.fake(target, name, NATIVE / "shutdown_library.c", defines=defines, **options)
    ext = extension(target, NATIVE / "shutdown_caller.c", defines=defines, links=[gpu], **options)
    return gpu, fakes.package(folder, target, ext)


@pytest.fixture(scope="module", params=[{}, {"lazy": "cublas"}], ids=["default", "lazy"])
def repaired(request, target, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shutdown")
    cublas, stock = _build(target, folder, "cublas", "cublasDestroy_v2")
    return cublas, repair(stock, folder, **request.param), bool(request.param)


def test_destructors_reach_the_library_as_in_the_eager_build(python, repaired):
    cublas, wheel, _ = repaired
    eager = python.run(fakes.RUN, wheel.stock_site, preload=[cublas])
    assert set(eager.lines) == {"0", *DESTROYED}

    lazy = python.run(fakes.RUN, wheel.site, env=fakes.found_in(cublas))
    assert (lazy.lines, lazy.stderr) == (eager.lines, "")


def test_a_destructor_may_make_the_first_call(python, repaired):
    cublas, wheel, _ = repaired
    assert set(python.run("import pkg", wheel.site, env=fakes.found_in(cublas)).lines) == DESTROYED


def test_a_destructor_meets_a_missing_library_only_on_request(python, repaired):
    _, wheel, is_asked_for = repaired
    outcome = python.run("try: import pkg\nexcept ImportError: print('no import')", wheel.site)
    assert set(outcome.lines) == (DESTROYED if is_asked_for else {"no import"})


@pytest.mark.only_on(LINUX)
def test_the_order_holds_for_what_gcc_links(python, target, tmp_path):
    acme, stock = _build(target, tmp_path, "acme", "acme_release", compiler="gcc")
    site = repair(stock, tmp_path, **fakes.lazy_acme(tmp_path)).site
    assert set(python.run(fakes.RUN, site, env=fakes.found_in(acme)).lines) == {"0", *DESTROYED}


def test_no_call_is_skipped_and_an_importers_importer_may_make_it(python, target, tmp_path):
    source = """static int gone;
        EXPORT int cublasSetStream_v2(void) { say(gone ? "too late\\n" : "called\\n"); return 0; }
        void on_unload(void) { gone = 1; }"""
    cublas = fakes.fake(target, "cublas", source)
    source = "IMPORT int cublasSetStream_v2(void);"
    source += "EXPORT int help(void) { return cublasSetStream_v2(); }"
    helper = library(target, target.library_name("helper"), source, links=[cublas])
    source = "IMPORT int help(void); EXPORT int run(void) { return help(); }"
    source += "void on_unload(void) { help(); }"
    ext = extension(target, source, links=[helper], ldflags=target.pick(elf=BESIDE, pe=[]))
    stock = fakes.package(tmp_path, target, ext, helper)
    site = repair(stock, tmp_path, lazy="cublas").site
    lines = python.run(fakes.RUN, site, env=fakes.found_in(cublas)).lines
    assert lines == ["called", "0", "called"]


def test_a_config_with_exit_error_still_opens(python, target, tmp_path):
    acme, stock = _build(target, tmp_path, "acme", "acme_release")
    options = fakes.lazy_acme(tmp_path, {"acme_*": -1})
    with options["config"].open("a") as config:
        config.write("exit-error = 0\n")
    site = repair(stock, tmp_path, **options).site
    assert set(python.run(fakes.RUN, site, env=fakes.found_in(acme)).lines) == {"0", *DESTROYED}
