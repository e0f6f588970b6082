"""Stops a program together with the processes that it started, such as a build's compilers."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SECONDS_TO_END = 2.0

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    # This is CREATE_SUSPENDED, so that the process is in its job before it starts any other.
    CREATION_FLAGS = 0x4
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _SET_QUOTA_TERMINATE_RESUME = 0x100 | 0x1 | 0x800
    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateJobObjectW.restype = wintypes.HANDLE
    _kernel32.OpenProcess.restype = wintypes.HANDLE

    def kill_group(process: subprocess.Popen[bytes]) -> None:
        """Kill a detached program.

        Windows has no process groups to kill. A venv's launcher and the child of `--run` each put
        their descendants in a job, which ends with them.
        """
        process.kill()

    @contextmanager
    def stopped_on_failure(process: subprocess.Popen[bytes]) -> Iterator[None]:
        """Resume a suspended program, and stop it and its descendants if the block raises.

        They are put in a job, which holds orphans too and ends even if wheelkit is killed outright.
        """
        job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        handle = wintypes.HANDLE(_kernel32.OpenProcess(_SET_QUOTA_TERMINATE_RESUME, 0, process.pid))
        try:
            _set_limit_flags(job, _KILL_ON_JOB_CLOSE)
            _kernel32.AssignProcessToJobObject(job, handle)
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)
            yield
            # A compiler's server, such as sccache, must live on to serve other builds.
            _set_limit_flags(job, 0)
        except BaseException:
            process.kill()
            raise
        finally:
            _kernel32.CloseHandle(handle)
            _kernel32.CloseHandle(job)

    def _set_limit_flags(job: wintypes.HANDLE, flags: int) -> None:
        # This is a JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose fifth word is LimitFlags.
        word_count = 36 if sys.maxsize > 2**32 else 28
        limits = (wintypes.DWORD * word_count)(0, 0, 0, 0, flags)
        _kernel32.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
        )

else:
    import os
    import signal

    CREATION_FLAGS = 0

    def kill_group(process: subprocess.Popen[bytes]) -> None:
        """Kill a detached program, and every process in its process group."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()

    @contextmanager
    def stopped_on_failure(process: subprocess.Popen[bytes]) -> Iterator[None]:
        """Stop a program and its descendants if the block raises.

        A process group would be simpler, but it would cut the program off from the terminal's
        prompts and from signals sent to wheelkit's own group.
        """
        try:
            yield
        except BaseException:
            _terminate_tree(process)
            raise

    def _terminate_tree(process: subprocess.Popen[bytes]) -> None:
        import psutil

        descendants = []
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.terminate()
        try:
            process.wait(SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            process.kill()
