"""Every way in which a run can end, and what the finding says of it."""

import contextlib
import socket

import pytest

from tests.execution.running import check_run, pure_wheel, repaired
from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.targets import HOST
from tests.support.wheels import build_wheel

natively = pytest.mark.only_on(HOST)


def test_a_failed_import_has_the_chain_even_behind_the_packages_own_error(python, target, tmp_path):
    cublas = fakes.cublas(target)
    helper = library(target, target.library_name("helper"), fakes.CUBLAS_CALLER, links=[cublas])
    source = "IMPORT int run(void); EXPORT int go(void) { return run(); }"
    beside = target.pick(elf=["-Wl,-rpath,$ORIGIN"], pe=[])
    ext = extension(target, source, links=[helper], ldflags=beside)
    init = "try:\n from . import ext\nexcept ImportError:\n raise RuntimeError('no') from None"
    stock = fakes.package(tmp_path, target, ext, helper, files={"pkg/__init__.py": init})

    failed, passed = check_run(stock, python), check_run(repaired(stock), python)

    finding = failed.only("import-failed")
    assert finding["chain"] == [f"pkg/{ext.name}", f"pkg/{helper.name}", cublas.name]
    assert "RuntimeError: no (at pkg/__init__.py:4)" in finding["message"]
    assert "wheelkit repair" in finding["fix"]
    assert (failed.execution["outcome"], failed.execution["import_seconds"]) == ("raised", None)
    assert (passed.lines, passed.findings) == ([], [])
    assert passed.execution["under_wine"] == python.under_wine
    assert passed.execution["python_version"].startswith("3.12.")
    assert passed.execution["import_seconds"] > 0


def test_a_library_opened_with_ctypes_has_its_chain_too(python, target, tmp_path):
    cublas = fakes.cublas(target)
    core = library(target, target.library_name("core"), fakes.CUBLAS_CALLER, links=[cublas])
    init = f"import ctypes, os; ctypes.CDLL(os.path.join(__path__[0], {core.name!r}))"
    wheel = fakes.package(tmp_path, target, core, files={"pkg/__init__.py": init})

    finding = check_run(wheel, python).only("import-failed")

    assert finding["chain"] == [f"pkg/{core.name}", cublas.name]


@natively
@pytest.mark.parametrize(
    ("source", "code", "rule", "outcome", "said"),
    [
        ("", "import pkg\nassert 1 == 2, 'é'", "run-failed", "raised", "Error: é (at <code>:2)"),
        ("", "def f(:", "run-failed", "raised", "SyntaxError"),
        ("", "raise SystemExit(3)", "run-failed", "exited", "SystemExit: 3"),
        ("", "import os; print('bye'); os._exit(4)", "run-failed", "exited", "status 4"),
        ("raise SystemExit", None, "import-failed", "exited", "pkg/__init__.py:1"),
        ("import os; os._exit(0)", None, "import-failed", "exited", "during `import pkg`"),
        ("import absent", "import pkg", "import-failed", "raised", "No module named 'absent'"),
    ],
)
def test_exceptions_and_exits(python, target, tmp_path, source, code, rule, outcome, said):
    checked = check_run(pure_wheel(tmp_path, source), python, code)

    assert said in checked.only(rule)["message"]
    assert (checked.execution["executed"], checked.execution["outcome"]) == (True, outcome)


@natively
def test_a_caught_import_error_and_a_clean_exit_pass(python, target, tmp_path):
    code = "try:\n import pkg\nexcept ValueError:\n print('caught')\nraise SystemExit(0)"

    checked = check_run(pure_wheel(tmp_path, "raise ValueError"), python, code)

    assert (checked.lines, checked.findings) == (["caught"], [])


def test_an_interpreter_that_dies_while_starting_has_executed_nothing(tmp_path):
    files = {"pkg.py": "", "pkg.pth": "import os; os._exit(7)"}

    checked = check_run(build_wheel(tmp_path, "py3-none-any", files))

    assert "status 7 while starting" in checked.only("run-failed")["message"]
    assert checked.execution["executed"] is False


def test_a_crash_has_its_cause_and_the_python_stack(python, target, tmp_path):

    init = "import faulthandler\ndef crash():\n    faulthandler._read_null()\ncrash()"
    wheel = pure_wheel(tmp_path, init)

    checked = check_run(wheel, python)

    finding = checked.only("run-crashed")
    assert target.pick(elf="SIGSEGV", pe="access violation") in finding["message"]
    assert "during `import pkg`" in finding["message"]
    assert finding["chain"] == ["pkg/__init__.py:4", "pkg/__init__.py:3"]
    assert (finding["file"], checked.execution["outcome"]) == ("pkg/__init__.py", "crashed")


def test_a_crash_at_exit(python, target, tmp_path):
    ext = extension(target, "void on_unload(void) { die(9); }")

    finding = check_run(fakes.package(tmp_path, target, ext), python).only("run-crashed")

    assert "at exit: exit status 9" in finding["message"]


def test_a_lazy_call_with_no_failure_value_is_named(python, target, tmp_path):
    acme = fakes.fake(target, "acme", "EXPORT int acme_go(void) { return 1; }")
    source = "IMPORT int acme_go(void); EXPORT int run(void) { return acme_go(); }"
    stock = fakes.package(tmp_path, target, extension(target, source, links=[acme]))
    config = fakes.lazy_acme(tmp_path)["config"]

    checked = check_run(repaired(stock, config=config, lazy=["acme"]), python, fakes.RUN)

    assert f"acme_go while {acme.name} is absent" in checked.only("run-crashed")["message"]


def test_a_hang_is_stopped_with_every_process_it_started(python, target, tmp_path):
    """The grandchild holds a connection to this test, which closes only when it dies."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; s = socket.create_connection({server.getsockname()})"
        grandchild = f"{connect}; s.send(b'up'); s.recv(1)"
        init = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {grandchild!r}])"

        checked = check_run(pure_wheel(tmp_path, init), python, run_timeout=6)

        server.settimeout(60)
        connection, _ = server.accept()
    with connection:
        connection.settimeout(60)
        assert connection.recv(2) == b"up"
        with contextlib.suppress(ConnectionResetError):
            assert connection.recv(1) == b""
    finding = checked.only("run-timed-out")
    assert "after 6 seconds, during `import pkg`" in finding["message"]
    assert (finding["chain"][0], finding["file"]) == ("pkg/__init__.py:2", "pkg/__init__.py")
    assert checked.execution["outcome"] == "timed-out"


def test_code_and_output_are_only_text(python, target, tmp_path, monkeypatch):
    awkward = "'$(x)' \"%PATH%\" `y` [red]é漢\\"
    code = f"import os; os.write(1, b'x' * 1_000_000 + b'\\n\\xff\\x1b[31m\\n'); print({awkward!r})"
    scratch = tmp_path / "scrätch 漢"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    wheel = build_wheel(tmp_path, "py3-none-any", {"pkg.py": "def f():\n    1 / 0"})

    checked = check_run(wheel, python, f"{code}; import pkg; pkg.f()")

    assert checked.execution["output"].splitlines()[1:] == ["\ufffd", awkward]
    assert len(checked.execution["output"]) <= 16_000
    assert checked.only("run-failed")["chain"] == ["<code>:1", "pkg.py:2"]
    assert list(scratch.glob("wheelkit*")) == []
