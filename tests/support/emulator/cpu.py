"""Memory and calling conventions, for calls from Python into emulated code and back."""

import inspect
from collections.abc import Callable

import unicorn
from unicorn import arm64_const as arm64
from unicorn import x86_const as x86

_STUBS, _STACK, _HEAP = 0x1000_0000, 0x2000_0000, 0x3000_0000
_STACK_SIZE, _HEAP_SIZE = 1 << 20, 1 << 28
_RETURN_TO_PYTHON = _STUBS
_JUNK = int.from_bytes(b"\xa5" * 16, "little")
_READ_WRITE = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


class Cpu:
    word: int
    _pc: int
    _sp: int
    _result: int
    _volatile: tuple[int, ...]
    _volatile_vectors: tuple[int, ...]
    _preserved: tuple[int, ...]

    def __init__(self, arch: int, mode: int) -> None:
        self.machine = unicorn.Uc(arch, mode)
        self.machine.mem_map(_STUBS, 0x1000)
        self.machine.mem_map(_STACK, _STACK_SIZE, _READ_WRITE)
        self.machine.mem_map(_HEAP, _HEAP_SIZE, _READ_WRITE)
        self.machine.reg_write(self._sp, _STACK + _STACK_SIZE)
        self.machine.hook_add(
            unicorn.UC_HOOK_CODE, lambda *_: self.machine.emu_stop(), None, _STUBS, _STUBS + 0xFFF
        )
        self._stubs: dict[int, Callable[..., int]] = {}
        self._free = _HEAP

    def allocate(self, size: int) -> int:
        address, self._free = self._free, self._free + (size + 31) // 16 * 16
        return address

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.machine.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self.machine.mem_write(address, data)

    def read_word(self, address: int) -> int:
        return int.from_bytes(self.read(address, self.word), "little")

    def write_word(self, address: int, value: int, size: int | None = None) -> None:
        self.write(address, value.to_bytes(size or self.word, "little"))

    def stub(self, function: Callable[..., int]) -> int:
        """An address at which emulated code can call `function` as a Windows API."""
        address = _STUBS + 16 * (len(self._stubs) + 1)
        self._stubs[address] = function
        return address

    def call(self, address: int, *arguments: int) -> int:
        """Calls emulated code, which must balance the stack and keep the preserved registers."""
        kept = {each: self.machine.reg_read(each) for each in (*self._preserved, self._sp)}
        frame = (kept[self._sp] - 256) & ~15
        self.machine.reg_write(self._sp, frame)
        self._enter(arguments)
        while address != _RETURN_TO_PYTHON:
            self.machine.emu_start(address, 0)
            address = self.machine.reg_read(self._pc)
            if address != _RETURN_TO_PYTHON:
                address = self._serve(self._stubs[address])
        assert {each: self.machine.reg_read(each) for each in kept} == {**kept, self._sp: frame}
        self.machine.reg_write(self._sp, kept[self._sp])
        return self.machine.reg_read(self._result)

    def _serve(self, function: Callable[..., int]) -> int:
        arguments, return_address = self._leave(len(inspect.signature(function).parameters))
        result = function(*arguments)
        # Real Windows is free to change these, so always do.
        mask = (1 << 8 * self.word) - 1
        for register in self._volatile:
            self.machine.reg_write(register, _JUNK & mask)
        for register in self._volatile_vectors:
            self.machine.reg_write(register, _JUNK)
        self.machine.reg_write(self._result, result & mask)
        return return_address

    def _enter(self, arguments: tuple[int, ...]) -> None:
        """Passes the arguments and the return address."""
        raise NotImplementedError

    def _leave(self, count: int) -> tuple[list[int], int]:
        """Takes the arguments and the return address."""
        raise NotImplementedError


class X86(Cpu):
    """Every call is stdcall."""

    word = 4
    _pc, _sp, _result = x86.UC_X86_REG_EIP, x86.UC_X86_REG_ESP, x86.UC_X86_REG_EAX
    _volatile = (x86.UC_X86_REG_ECX, x86.UC_X86_REG_EDX)
    _volatile_vectors = tuple(x86.UC_X86_REG_XMM0 + n for n in range(8))
    _preserved = (x86.UC_X86_REG_EBX, x86.UC_X86_REG_ESI, x86.UC_X86_REG_EDI, x86.UC_X86_REG_EBP)

    def __init__(self) -> None:
        super().__init__(unicorn.UC_ARCH_X86, unicorn.UC_MODE_32)

    def _enter(self, arguments):
        top = self.machine.reg_read(self._sp) - 4 * (len(arguments) + 1)
        for index, value in enumerate((_RETURN_TO_PYTHON, *arguments)):
            self.write_word(top + 4 * index, value)
        self.machine.reg_write(self._sp, top)

    def _leave(self, count):
        top = self.machine.reg_read(self._sp)
        return_address, *arguments = (self.read_word(top + 4 * i) for i in range(count + 1))
        self.machine.reg_write(self._sp, top + 4 * (count + 1))
        return arguments, return_address


class Arm64(Cpu):
    word = 8
    _pc, _sp, _result = arm64.UC_ARM64_REG_PC, arm64.UC_ARM64_REG_SP, arm64.UC_ARM64_REG_X0
    _volatile = tuple(arm64.UC_ARM64_REG_X0 + n for n in range(18))
    _volatile_vectors = tuple(arm64.UC_ARM64_REG_Q0 + n for n in (*range(8), *range(16, 32)))
    _preserved = (*(arm64.UC_ARM64_REG_X0 + n for n in range(18, 29)), arm64.UC_ARM64_REG_X29)

    def __init__(self) -> None:
        super().__init__(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)

    def _enter(self, arguments):
        for index, value in enumerate(arguments):
            self.machine.reg_write(arm64.UC_ARM64_REG_X0 + index, value)
        self.machine.reg_write(arm64.UC_ARM64_REG_LR, _RETURN_TO_PYTHON)

    def _leave(self, count):
        arguments = [self.machine.reg_read(arm64.UC_ARM64_REG_X0 + i) for i in range(count)]
        return arguments, self.machine.reg_read(arm64.UC_ARM64_REG_LR)
