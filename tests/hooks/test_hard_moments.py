"""Calls that come at a bad time: in a shortage, in a signal handler, as the process ends."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension
from tests.support.targets import HOST, WINDOWS

ON_ELF = [] if HOST.is_windows else [HOST]
DETACHES = """static int gone; void on_unload(void) { gone = 1; }
static int use(void) { if (gone) say("too late\\n"); return 0; }"""


def site_of(build_machine, target, source, *links, **options):
    module = extension(target, source, links=links)
    return build_machine.repair(fakes.package(build_machine.folder, target, module), **options).site


@pytest.mark.only_on(*ON_ELF)
def test_a_shortage_of_descriptors_is_not_remembered(python, target, cublas_package):
    code = """
        import pkg, resource
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        print(pkg.c.run())
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        print(pkg.c.run())
    """
    for env in (
        fakes.found_in(fakes.cublas(target)),
        {"LD_LIBRARY_PATH": fakes.cublas(target).parent},
    ):
        assert python.run(code, cublas_package.site, env=env).lines == [fakes.NO_CUBLAS, "100"]


@pytest.mark.only_on(*ON_ELF)
@pytest.mark.parametrize("caller", ["c", "without_gil"])
def test_a_signal_handler_may_call_a_missing_library(build_machine, python, target, caller):
    source = """
        #include <signal.h>
        #include <sys/time.h>
        static volatile int handled;
        static void handle(int number) { handled += run() == -1; }
        static void idle(void) {}
        EXPORT int storm(void) {
            join_thread(start_thread(idle));
            signal(SIGALRM, handle);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
            while (handled < 500) if (run() != -1) return 0;
            return !setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
        }"""
    site = site_of(build_machine, target, fakes.CUBLAS_CALLER + source, fakes.cublas(target))
    code = (
        "import faulthandler, pkg; faulthandler.dump_traceback_later(60, exit=True);"
        f" print(pkg.{caller}.storm())"
    )
    assert python.run(code, site).lines == ["1"]


@pytest.mark.only_on(*ON_ELF)
def test_a_librarys_constructor_has_the_callers_signal_mask(python, target, cublas_package):
    source = """
        #include <signal.h>
        static sigset_t mask;
        void on_load(void) { sigprocmask(SIG_BLOCK, 0, &mask); }
        EXPORT int cublasCreate_v2(size_t *to) { *to = sigismember(&mask, SIGINT); return 0; }"""
    env = fakes.found_in(fakes.fake(target, "cublas", source))
    assert python.run(fakes.RUN, cublas_package.site, env=env).lines == ["0"]


@pytest.mark.only_on(WINDOWS)
@pytest.mark.parametrize("ending", ["", "import os; os._exit(0)"])
def test_no_call_reaches_a_library_that_has_shut_down(build_machine, python, target, ending):
    functions = "EXPORT void *__cudaRegisterFatBinary(void *f) { return f; }"
    functions += (
        "EXPORT void __cudaUnregisterFatBinary(void *h) { use(); } EXPORT int cudaFree(void *p)"
        " { return use(); }"
    )
    cudart = fakes.fake(target, "cudart", DETACHES + functions)
    source = """IMPORT void *__cudaRegisterFatBinary(void *);
        IMPORT void __cudaUnregisterFatBinary(void *);
        IMPORT int cudaFree(void *);
        static void *handle;
        void on_load(void) { handle = __cudaRegisterFatBinary(&handle); }
        EXPORT int run(void) { return cudaFree(0); }
        void on_unload(void) { cudaFree(0); __cudaUnregisterFatBinary(handle); }"""
    site = site_of(build_machine, target, source, cudart)
    assert python.run(f"{fakes.RUN}\n{ending}", site, env=fakes.found_in(cudart)).lines == ["0"]


@pytest.mark.only_on(WINDOWS)
def test_a_folder_added_for_the_import_comes_first(python, target, cublas_package, tmp_path):
    fakes.place(fakes.pip_folder(tmp_path, target, "cublas"), fakes.cublas(target, 2))
    code = f"""
        import os
        with os.add_dll_directory({python.path(fakes.cublas(target, 1).parent)!r}):
            import pkg
        print(pkg.c.run())
    """
    assert python.run(code, cublas_package.site, tmp_path).lines == ["1"]
