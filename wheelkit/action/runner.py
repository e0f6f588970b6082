"""Talks to GitHub's runner: the log, the step's outputs and the job summary."""

import os
import secrets
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# The runner drops a larger summary altogether.
SUMMARY_LIMIT = 1 << 20
_CUT_SHORT = b"\n\nThe summary ends here, at GitHub's size limit. The `report` output is whole.\n"


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Has the runner ignore workflow commands, such as any that a build backend prints."""
    token = secrets.token_hex(16)
    # The runner reads the two streams apart, so only a single stream keeps the order.
    sys.stderr.flush()
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    except Exception:
        # A bug's traceback may quote a wheel, so it is printed while commands are still off.
        traceback.print_exc()
        raise SystemExit(1) from None
    finally:
        sys.stderr.flush()
        print(f"\n::{token}::", flush=True)


def set_outputs(outputs: Mapping[str, str]) -> None:
    delimiter = secrets.token_hex(16)
    text = "".join(f"{key}<<{delimiter}\n{value}\n{delimiter}\n" for key, value in outputs.items())
    _append("GITHUB_OUTPUT", text.encode(errors="backslashreplace"))


def write_summary(markdown: str) -> None:
    content = markdown.encode(errors="backslashreplace")
    if len(content) > SUMMARY_LIMIT:
        room = SUMMARY_LIMIT - len(_CUT_SHORT)
        whole_lines = content[:room].rpartition(b"\n")[0]
        content = whole_lines + _CUT_SHORT
    _append("GITHUB_STEP_SUMMARY", content)


def _append(variable: str, content: bytes) -> None:
    with Path(os.environ[variable]).open("ab") as file:
        file.write(content)
