"""Stand-ins for the kernel32 functions that the hook and the fixtures call.

A method has as many parameters as its function, since on x86 that decides how much it pops.
"""

import io
import sys
from collections.abc import Mapping
from pathlib import Path

from tests.support.emulator.cpu import Cpu
from tests.support.emulator.loader import Loader, Module
from tests.support.wine import windows_path

_STDERR = 0xFFFFFFF4
_ERROR_MOD_NOT_FOUND = 126
_INVALID = -1
_FROM_ADDRESS = 4


class ProcessEnded(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


def guest_path(path: Path) -> str:
    return str(path) if sys.platform == "win32" else windows_path(path)


def _host_path(path: str) -> Path:
    return Path(path if sys.platform == "win32" else path.removeprefix("Z:").replace("\\", "/"))


class Kernel32:
    def __init__(self, cpu: Cpu, environment: Mapping[str, str]) -> None:
        self._cpu = cpu
        self._environment = environment
        self._files: list[io.BytesIO] = []
        self._last_error = 0
        self.loader = Loader(cpu, self._address_of)
        self.stdout = self.stderr = ""

    def _address_of(self, name: str) -> int:
        def absent() -> int:
            raise NotImplementedError(f"the emulator has no stand-in for {name}")

        return self._cpu.stub(getattr(self, name, absent))

    # Text

    def _text(self, address: int, width: int = 2) -> str:
        data = b""
        while any(unit := self._cpu.read(address + len(data), width)):
            data += unit
        return data.decode("utf-16-le" if width == 2 else "utf-8")

    def _give(self, text: str, buffer: int, size: int) -> int:
        """The length written, or the size needed if the buffer is too small."""
        data = (text + "\0").encode("utf-16-le")
        if len(data) // 2 > size & 0xFFFFFFFF:
            return len(data) // 2
        self._cpu.write(buffer, data)
        return len(data) // 2 - 1

    def MultiByteToWideChar(self, page, flags, text, length, buffer, size):
        return self._give(self._text(text, 1), buffer, size) + bool(buffer)

    def WideCharToMultiByte(self, page, flags, text, length, buffer, size, default, used):
        data = self._text(text).encode() + b"\0"
        if buffer:
            self._cpu.write(buffer, data)
        return len(data)

    # The process

    def GetEnvironmentVariableW(self, name, buffer, size):
        value = self._environment.get(self._text(name))
        return 0 if value is None else self._give(value, buffer, size)

    def GetCurrentProcess(self):
        return _INVALID

    def GetCurrentProcessId(self):
        return 4

    def TerminateProcess(self, process, status):
        raise ProcessEnded(status & 0xFFFFFFFF)

    def GetLastError(self):
        return self._last_error

    def SetLastError(self, error):
        self._last_error = error
        return 0

    def SetThreadErrorMode(self, mode, previous):
        return 1

    def GetProcessHeap(self):
        return 1

    def HeapAlloc(self, heap, flags, size):
        return self._cpu.allocate(size)

    def HeapFree(self, heap, flags, memory):
        return 1

    # Files

    def GetStdHandle(self, which):
        return which & 0xFFFFFFFF

    def GetConsoleMode(self, handle, mode):
        return 0

    def WriteFile(self, handle, data, size, written, overlapped):
        text = self._cpu.read(data, size & 0xFFFFFFFF).decode()
        if handle == _STDERR:
            self.stderr += text
        else:
            self.stdout += text
        return 1

    def GetFullPathNameW(self, path, size, buffer, file_part):
        return self._give(guest_path(_host_path(self._text(path)).resolve()), buffer, size)

    def GetFileAttributesW(self, path):
        found = _host_path(self._text(path))
        return 0x10 if found.is_dir() else 0x80 if found.is_file() else _INVALID

    def FindFirstFileW(self, pattern, entry):
        """Folders look empty: no emulated test has companion libraries."""
        return _INVALID

    def CreateFileW(self, path, access, sharing, security, disposition, flags, template):
        found = _host_path(self._text(path))
        if not found.is_file():
            return _INVALID
        self._files.append(io.BytesIO(found.read_bytes()))
        return len(self._files)

    def ReadFile(self, handle, buffer, size, count, overlapped):
        file = self._files[handle - 1]
        if overlapped:
            file.seek(int.from_bytes(self._cpu.read(overlapped + 2 * self._cpu.word, 8), "little"))
        data = file.read(size & 0xFFFFFFFF)
        self._cpu.write(buffer, data)
        self._cpu.write_word(count, len(data), 4)
        return 1

    def CloseHandle(self, handle):
        return 1

    # Modules

    def _module_at(self, address: int) -> Module:
        modules = self.loader.modules.values()
        return next(each for each in modules if each.base <= address < each.base + each.size)

    def _handle(self, module: Module | None) -> int:
        if module is None:
            self._last_error = _ERROR_MOD_NOT_FOUND
        return module.base if module else 0

    def _load(self, name: str) -> int:
        path = _host_path(name)
        loaded = self.loader.modules.get(name.lower())
        return self._handle(self.loader.load(path) if path.is_absolute() else loaded)

    def LoadLibraryExA(self, name, file, flags):
        return self._load(self._text(name, 1))

    def LoadLibraryExW(self, name, file, flags):
        return self._load(self._text(name))

    def FreeLibrary(self, module):
        return 1

    def DisableThreadLibraryCalls(self, module):
        return 1

    def GetModuleHandleW(self, name):
        """A null name asks for the program, and there is none."""
        return self._handle(self.loader.modules.get(self._text(name).lower()) if name else None)

    def GetModuleHandleExW(self, flags, name, result):
        handle = (
            self._module_at(name).base if flags & _FROM_ADDRESS else self.GetModuleHandleW(name)
        )
        self._cpu.write_word(result, handle)
        return int(handle != 0)

    def GetModuleFileNameW(self, module, buffer, size):
        return self._give(guest_path(self._module_at(module).path), buffer, size)

    def GetProcAddress(self, module, name):
        symbol = name if name < 0x10000 else self._text(name, 1)
        return self._module_at(module).exports.get(symbol, 0)
