"""Stops a build backend together with the compilers that it started."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SECONDS_TO_END = 2.0

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    # CREATE_SUSPENDED, so that the process is in its job before it starts any other.
    CREATION_FLAGS = 0x4
    _EXTENDED_LIMIT_INFORMATION, _KILL_ON_JOB_CLOSE = 9, 0x2000
    _SET_QUOTA_TERMINATE_RESUME = 0x100 | 0x1 | 0x800
    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE

    @contextmanager
    def stopped_on_failure(backend: subprocess.Popen[bytes]) -> Iterator[None]:
        """A job holds orphans too, and ends them even if wheelkit is killed outright."""
        job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        process = wintypes.HANDLE(
            _kernel32.OpenProcess(_SET_QUOTA_TERMINATE_RESUME, 0, backend.pid)
        )
        try:
            _limit(job, _KILL_ON_JOB_CLOSE)
            _kernel32.AssignProcessToJobObject(job, process)
            ctypes.WinDLL("ntdll").NtResumeProcess(process)
            yield
            _limit(job, 0)  # A compiler's server, such as sccache, serves other builds too.
        except BaseException:
            backend.kill()
            raise
        finally:
            _kernel32.CloseHandle(process)
            _kernel32.CloseHandle(job)

    def _limit(job: wintypes.HANDLE, flags: int) -> None:
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only LimitFlags is set.
        limits = (wintypes.DWORD * (36 if sys.maxsize > 2**32 else 28))(0, 0, 0, 0, flags)
        _kernel32.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
        )

else:
    CREATION_FLAGS = 0

    @contextmanager
    def stopped_on_failure(backend: subprocess.Popen[bytes]) -> Iterator[None]:
        """A process group would be simpler, but it would cut the build off from the terminal's
        prompts and from signals sent to wheelkit's own group."""
        try:
            yield
        except BaseException:
            _stop(backend)
            raise

    def _stop(backend: subprocess.Popen[bytes]) -> None:
        import psutil

        descendants = []
        with suppress(psutil.Error):
            descendants = psutil.Process(backend.pid).children(recursive=True)
        backend.terminate()
        for process in descendants:
            with suppress(psutil.Error):
                process.terminate()
        try:
            backend.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            backend.kill()
