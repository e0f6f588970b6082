"""A stand-in for a suite's `subprocess` module."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from subprocess import CompletedProcess

Env = Mapping[str, str] | None


class Commands:
    """Hands every command to `route`. Output is always captured, as text."""

    CalledProcessError = subprocess.CalledProcessError
    DEVNULL = subprocess.DEVNULL
    PIPE = subprocess.PIPE

    def __init__(self, route: Callable[[list[str], Env], CompletedProcess[str]]) -> None:
        self._route = route

    def run(
        self, args: Sequence[object], *, check: bool = False, env: Env = None, **_: object
    ) -> CompletedProcess[str]:
        done = self._route([str(each) for each in args], env)
        if check and done.returncode:
            raise self.CalledProcessError(done.returncode, "...", done.stdout + done.stderr)
        return done

    def check_call(self, args: Sequence[object], *, env: Env = None, **_: object) -> None:
        self.run(args, check=True, env=env)

    def check_output(self, args: Sequence[object], **_: object) -> str:
        return self.run(args, check=True).stdout
