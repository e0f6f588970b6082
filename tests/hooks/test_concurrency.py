"""First calls from many threads, across fork, and from other interpreters."""

import pytest

from tests.support import fakes
from tests.support.compilers import NATIVE, extension
from tests.support.interpreters import python_for
from tests.support.repairing import repair
from tests.support.targets import LINUX, LINUX_ARM
from tests.support.wheels import build_wheel

THREADS = 64
on_linux = pytest.mark.only_on(LINUX, LINUX_ARM)


@pytest.fixture(scope="module")
def racing(target, folder):
    acme = fakes.fake(target, "acme", NATIVE / "race.c", defines={"LIBRARY": 1})
    stock = fakes.package(folder, target, extension(target, NATIVE / "race.c", links=[acme]))
    return acme, repair(stock, folder, **fakes.lazy_acme(folder, {"acme_*": -1}))


def test_threads_race_the_first_call_of_a_thousand_functions(python, racing):
    acme, repaired = racing
    code = "import pkg; print(pkg.without_gil.race(1000))"
    assert "ImportError" in python.run(code, repaired.stock_site).stderr
    assert python.run(code, repaired.site, env=fakes.found_in(acme)).lines == [str(THREADS * 1000)]


@on_linux
def test_threads_race_to_load_the_library_a_thousand_times(python, racing):
    acme, repaired = racing
    code = """
        import collections, os, pkg
        statuses = collections.Counter()
        for _ in range(1000):
            if os.fork() == 0:
                os._exit(pkg.without_gil.race(1))
            statuses[os.waitstatus_to_exitcode(os.wait()[1])] += 1
        print(dict(statuses))
    """
    outcome = python.run(code, repaired.site, env=fakes.found_in(acme))
    assert (outcome.lines, outcome.stderr) == ([str({THREADS: 1000})], "")


def test_threads_race_to_load_the_library_while_the_gil_is_held(python, racing):
    acme, repaired = racing
    for _ in range(5):
        outcome = python.run(
            "import pkg; print(pkg.c.race(1))", repaired.site, env=fakes.found_in(acme)
        )
        assert outcome.lines == [str(THREADS)]


def test_racing_threads_report_a_missing_library_once(python, racing):
    outcome = python.run("import pkg; print(pkg.without_gil.race(3))", racing[1].site)
    assert outcome.lines == ["0"]
    assert outcome.stderr.count("acme_100") == 1


@on_linux
def test_fork_while_another_thread_loads_the_library(python, target, cublas_package):
    waits_in_its_initialiser = fakes.fake(
        target,
        "cublas",
        """
        #include <unistd.h>
        void on_load(void) {
            char byte = 0;
            if (write(100, &byte, 1) != 1 || read(100, &byte, 1) != 1) die(9);
        }
        EXPORT int cublasCreate_v2(size_t *handle) { *handle = 100; return 0; }
        """,
    )
    code = """
        import os, pkg, signal, socket, threading
        ours, theirs = socket.socketpair()
        os.dup2(theirs.fileno(), 100)
        run = pkg.without_gil.run
        loading = threading.Thread(target=run)
        loading.start()
        ours.recv(1)
        if os.fork() == 0:
            signal.alarm(120)  # Ends a deadlock.
            os._exit(run())
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        ours.send(b"x")
        loading.join()
        print(run())
    """
    env = fakes.found_in(waits_in_its_initialiser)
    assert python.run(code, cublas_package.site, env=env).lines == ["100", "100"]


def test_subinterpreter_uses_its_own_sys_path(python, target, cublas_package, tmp_path):
    fakes.place(fakes.pip_folder(tmp_path, target, "cublas"), fakes.cublas(target))
    sites = [python.path(cublas_package.site), python.path(tmp_path)]
    inner = f"import sys; sys.path[:0] = {sites!r}; import pkg; print(pkg.c.run(), flush=True)"
    code = f"""
        import _xxsubinterpreters as interpreters
        other = interpreters.create(isolated=False)
        interpreters.run_string(other, {inner!r})
        interpreters.destroy(other)
        {fakes.RUN}
    """
    assert python.run(code, cublas_package.site).lines == ["100", "100"]


@on_linux
def test_free_threaded_python_races_while_sys_path_changes(target, tmp_path):
    ext = fakes.cublas_caller(target, defines={"FREE_THREADED": 1})
    stock = build_wheel(tmp_path, target, {"ext.so": ext})
    repaired = repair(stock, tmp_path)
    fakes.place(fakes.pip_folder(tmp_path / "other", target, "cublas"), fakes.cublas(target))
    code = """
        import ctypes, ext, threading
        run, results, barrier = ctypes.PyDLL(ext.__file__).run, [], threading.Barrier(16)
        def race():
            barrier.wait()
            for index in range(200):
                sys.path.append(f"/absent/{index}")
                results.append(run())
                sys.path.pop()
        threads = [threading.Thread(target=race) for _ in range(16)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(sys._is_gil_enabled(), len(results), *set(results))
    """
    python = python_for(target, "free-threaded")
    assert "ImportError" in python.run(code, repaired.stock_site).stderr
    assert python.run(code, repaired.site, tmp_path / "other").lines == ["False 3200 100"]
    assert python.run(code, repaired.site).lines == [f"False 3200 {fakes.NO_CUBLAS}"]


@on_linux
def test_fork_while_another_thread_calls_a_missing_library(python, target, tmp_path):
    spin = "EXPORT void spin(void) { for (;;) run(); }"
    module = extension(target, fakes.CUBLAS_CALLER + spin, links=[fakes.cublas(target)])
    code = """
        import os, pkg, signal, threading
        threading.Thread(target=pkg.without_gil.spin, daemon=True).start()
        statuses = set()
        for _ in range(60):
            if os.fork() == 0:
                signal.alarm(60)  # Ends a deadlock.
                import _sqlite3
                os._exit(0)
            statuses.add(os.wait()[1])
        print(statuses)
        os._exit(0)
    """
    site = repair(fakes.package(tmp_path, target, module), tmp_path).site
    assert python.run(code, site).lines == ["{0}"]


def test_a_module_may_load_while_another_thread_replays(python, target, tmp_path):
    # The replay's first call lasts until the second module has loaded.
    cudart = fakes.fake(
        target,
        "cudart",
        """static volatile int replaying, released, registered;
        EXPORT int is_replaying(void) { return replaying; }
        EXPORT void release(void) { released = 1; }
        EXPORT void *__cudaRegisterFatBinary(void *binary) {
            for (replaying = 1; !released;) yield_thread();
            registered++;
            return binary;
        }
        EXPORT int cudaDeviceSynchronize(void) { return registered; }""",
    )
    source = """IMPORT void *__cudaRegisterFatBinary(void *);
        IMPORT int cudaDeviceSynchronize(void);
        void on_load(void) { __cudaRegisterFatBinary("kernels"); }
        EXPORT int run(void) { return cudaDeviceSynchronize(); }"""
    modules = [extension(target, source, name=name, links=[cudart]) for name in ("ext", "second")]
    code = f"""
        import ctypes, faulthandler, pkg, threading, time
        faulthandler.dump_traceback_later(120, exit=True)  # Ends a deadlock.
        cudart = ctypes.CDLL({python.path(cudart)!r})
        launch = threading.Thread(target=lambda: print(pkg.without_gil.run()))
        launch.start()
        while not cudart.is_replaying():
            time.sleep(0.001)
        import pkg.second
        cudart.release()
        launch.join()
    """
    site = repair(fakes.package(tmp_path, target, *modules), tmp_path, lazy="cudart").site
    assert python.run(code, site).lines == ["2"]
