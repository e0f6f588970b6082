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
    _EXTENDED_LIMIT_INFORMATION, _KILL_ON_JOB_CLOSE = 9, 0x2000
    _NO_ERROR_DIALOGS = 0x8003

    def prepare_to_die(stacks: IO[bytes], timeout: float) -> None:
        _kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
        # Windows has no process groups. The job's handle closes when this process ends.
        _kernel32.CreateJobObjectW.restype = wintypes.HANDLE
        job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only LimitFlags is set.
        limits = (wintypes.DWORD * (36 if sys.maxsize > 2**32 else 28))()
        limits[4] = _KILL_ON_JOB_CLOSE
        _kernel32.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
        )
        _kernel32.AssignProcessToJobObject(job, _THIS_PROCESS)
        faulthandler.enable(stacks)
        faulthandler.dump_traceback_later(timeout, file=stacks, exit=True)

    def findable(added_folders: list[str]) -> list[str]:
        """A failed load leaves no trace of the DLLs that it did find."""
        system32 = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32")
        folders = filter(os.path.isdir, (*added_folders, sys.base_prefix, system32))
        return [name for folder in folders for name in os.listdir(folder)]

    def resident_bytes() -> int | None:
        # PROCESS_MEMORY_COUNTERS: two DWORDs, the peak working set, the working set, six more.
        first = 8 // ctypes.sizeof(ctypes.c_size_t)
        counters = (ctypes.c_size_t * (first + 8))()
        _kernel32.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters))
        return int(counters[first + 1]) or None

    def loaded_files() -> list[str]:
        modules, size = (wintypes.HMODULE * 8192)(), wintypes.DWORD()
        _kernel32.K32EnumProcessModules(
            _THIS_PROCESS, modules, ctypes.sizeof(modules), ctypes.byref(size)
        )
        name = ctypes.create_unicode_buffer(32768)
        return [
            name.value
            for module in modules[: size.value // ctypes.sizeof(wintypes.HMODULE)]
            if _kernel32.GetModuleFileNameW(wintypes.HMODULE(module), name, len(name))
        ]

else:
    import resource
    import signal

    def prepare_to_die(stacks: IO[bytes], timeout: float) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        faulthandler.enable(stacks)
        # wheelkit sends this at the limit. A watchdog thread would hang forked children at exit.
        faulthandler.register(signal.SIGUSR2, stacks, chain=True)

    def findable(added_folders: list[str]) -> list[str]:
        return []  # the loader names what it lacks

    def resident_bytes() -> int | None:
        pages = _read("/proc/self/statm").split()
        return int(pages[1]) * resource.getpagesize() if pages else None

    def loaded_files() -> list[str]:
        rows = (line.split(None, 5) for line in _read("/proc/self/maps").splitlines())
        return list(dict.fromkeys(row[5] for row in rows if row[5:] and row[5].startswith("/")))

    def _read(path: str) -> str:
        try:
            with open(path, "rb") as file:
                return os.fsdecode(file.read())
        except OSError:  # macOS
            return ""
