"""Point auditwheel's integration tests at a command line, and at this machine."""

import logging
import os
import re
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest

from scripts.parity.commands import Commands
from scripts.parity.container import Container
from scripts.parity.recorder import Recorder

# The other cases expect what an image's glibc gives, which may be older than these libraries.
_BUNDLE_THE_HOSTS_LIBRARIES = ("test_nonpy_rpath", "test_with_binary_executable")


class AuditwheelSuite:
    files = (
        "tests/unit/test_main.py",
        "tests/integration/test_android.py",
        "tests/integration/test_bundled_wheels.py",
        "tests/integration/test_manylinux.py",
        "tests/integration/test_nonplatform_wheel.py",
    )
    helpers = ("check_wheel", "assert_show_output")

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.literals: Mapping[str, str] = {}
        sys.modules["docker"] = ModuleType("docker")

    def adapt(self, module: ModuleType) -> None:
        names = vars(module)
        names["subprocess"] = Commands(self._command)
        names["main"] = self._main
        names["main_repair"] = SimpleNamespace(execute=self._repair)
        if "analyze_wheel_abi" in names:
            names["analyze_wheel_abi"] = self._repairing_too(names["analyze_wheel_abi"])
        if "MANYLINUX_IMAGES" in names:
            policies = (_host_policy(), _host_policy(module.DEVTOOLSET))
            for table in ("MANYLINUX_IMAGES", "PATH"):
                names[table] = dict.fromkeys(policies, "") | names[table]
            names["tmp_docker_image"] = lambda *_: nullcontext("")
            names["docker_container_ctx"] = self._container

    def claim(self, item: pytest.Function) -> str:
        """The case's name. All the images and patchers of a case become one: this machine."""
        case = item.nodeid.rpartition("/")[2].replace(".py::", "::")
        if image := re.search(r"\[(m\w+linux_\d_\d+-(?:lief_)?patchelf)-?", case):
            own = item.originalname in _BUNDLE_THE_HOSTS_LIBRARIES
            policy = _host_policy() if own else _host_policy(item.module.DEVTOOLSET)
            item.callspec.params["any_manylinux_img"] = (policy, "patchelf")
            case = case.replace(image[0], "[").removesuffix("[]")
        return case

    def begin(self, item: pytest.Item) -> None:
        for wheel in Path("wheelhouse").glob("*"):
            wheel.unlink()

    @contextmanager
    def _container(self, image: str, io: Path, env: object = None) -> Iterator[Container]:
        # Only the container that builds and repairs is given variables.
        yield Container(self.recorder, io, builds=env is not None)

    def _command(self, words: list[str], env: Mapping[str, str] | None) -> Any:
        return self.recorder.run(words[words.index("auditwheel") + 1 :], env)

    def _main(self) -> int | None:
        """auditwheel's entry point, which reads sys.argv, prints and logs."""
        done = self.recorder.run(sys.argv[1:])
        print(done.stdout, end="")
        print(done.stderr, end="", file=sys.stderr)
        logging.warning("%s", re.sub(r"^INFO:[\w.]+:", "", done.stderr))
        if done.returncode:
            raise SystemExit(done.returncode)
        return 0 if sys.argv[1:] else None

    def _repair(self, options: Namespace, parser: object) -> None:
        words = ["-w", options.WHEEL_DIR, "--plat", options.PLAT, "--patcher", options.PATCHER]
        done = self.recorder.run(["repair", *words, *options.WHEEL_FILE])
        logging.warning("%s", done.stderr)
        done.check_returncode()

    def _repairing_too(self, analyze: Callable[..., object]) -> Callable[..., object]:
        """The analysis has no command, so its wheel and exclusions are given to `repair` too."""

        def both(libc: object, arch: object, wheel: Path, *rest: Any, **named: Any) -> object:
            globs = sorted(rest[0] if rest else named["exclude"])
            with tempfile.TemporaryDirectory() as folder:
                excludes = [f"--exclude={glob}" for glob in globs]
                self.recorder.run(["repair", "-w", folder, *excludes, wheel])
            return analyze(libc, arch, wheel, *rest, **named)

        return both


def _host_policy(images: Collection[str] = ()) -> str:
    """The policy of this machine's glibc, or of the newest of `images` that it meets."""
    minor = int((os.confstr("CS_GNU_LIBC_VERSION") or "").split(".")[1])
    known = [f"manylinux_2_{each}" for each in range(minor, 0, -1)]
    return next(policy for policy in known if not images or policy in images)
