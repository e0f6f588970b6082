"""What differs between Windows and the rest: memory, loaded files and dying."""

from __future__ import annotations

import faulthandler
import os
import sys
from typing import IO

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel32 = ctypes.WinDLL("kernel32")
    _THIS_PROCESS = wintypes.HANDLE(-1)
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _NO_ERROR_DIALOGS = 0x8003

    def prepare_to_die(stacks: IO[bytes], timeout: float) -> None:
        """Arrange that a crash or the time limit dumps the stacks and ends all descendants."""
        _kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
        # Windows has no process groups. The job's handle closes when this process ends.
        _kernel32.CreateJobObjectW.restype = wintypes.HANDLE
        job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        # This is a JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose fifth word is LimitFlags.
        word_count = 36 if sys.maxsize > 2**32 else 28
        limits = (wintypes.DWORD * word_count)()
        limits[4] = _KILL_ON_JOB_CLOSE
        _kernel32.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
        )
        _kernel32.AssignProcessToJobObject(job, _THIS_PROCESS)
        faulthandler.enable(stacks)
        faulthandler.dump_traceback_later(timeout, file=stacks, exit=True)

    def findable(added_folders: list[str]) -> list[str]:
        """List the files in the folders that Windows searches for DLLs.

        A failed load leaves no trace of the DLLs that it did find, and those must not be blamed.
        """
        system32 = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32")
        names = []
        for folder in (*added_folders, sys.base_prefix, system32):
            if os.path.isdir(folder):
                names += os.listdir(folder)
        return names

    def resident_bytes() -> int | None:
        # PROCESS_MEMORY_COUNTERS: two DWORDs, the peak working set, the working set, six more.
        peak_index = 8 // ctypes.sizeof(ctypes.c_size_t)
        counters = (ctypes.c_size_t * (peak_index + 8))()
        _kernel32.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters))
        return int(counters[peak_index + 1]) or None

    def loaded_files() -> list[str]:
        modules = (wintypes.HMODULE * 8192)()
        size = wintypes.DWORD()
        _kernel32.K32EnumProcessModules(
            _THIS_PROCESS, modules, ctypes.sizeof(modules), ctypes.byref(size)
        )
        name = ctypes.create_unicode_buffer(32768)
        paths = []
        for module in modules[: size.value // ctypes.sizeof(wintypes.HMODULE)]:
            if _kernel32.GetModuleFileNameW(wintypes.HMODULE(module), name, len(name)):
                paths.append(name.value)
        return paths

else:
    import resource
    import signal

    def prepare_to_die(stacks: IO[bytes], timeout: float) -> None:
        """Arrange that a crash or the time limit dumps the stacks, and leaves no core file."""
        _, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (0, hard_limit))
        faulthandler.enable(stacks)
        # wheelkit sends this at the limit. A watchdog thread would hang forked children at exit.
        faulthandler.register(signal.SIGUSR2, stacks, chain=True)

    def findable(added_folders: list[str]) -> list[str]:
        """List nothing, since this system's loader names the library that it lacks."""
        return []

    def resident_bytes() -> int | None:
        pages = _read("/proc/self/statm").split()
        return int(pages[1]) * resource.getpagesize() if pages else None

    def loaded_files() -> list[str]:
        paths = []
        for line in _read("/proc/self/maps").splitlines():
            # The sixth column has a path, or a label such as [heap], or is absent.
            columns = line.split(None, 5)
            if len(columns) == 6 and columns[5].startswith("/"):
                paths.append(columns[5])
        return list(dict.fromkeys(paths))

    def _read(path: str) -> str:
        try:
            with open(path, "rb") as file:
                return os.fsdecode(file.read())
        except OSError:  # macOS has no /proc.
            return ""
