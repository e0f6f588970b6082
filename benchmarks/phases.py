"""Runs `wheelkit ARGUMENTS`, and prints the CPU seconds of each phase of its repair.

The last figure is the share of the main thread, which runs nearly all of the Python code.
"""

import os
import sys
import time
from contextlib import redirect_stdout
from itertools import pairwise

PHASES = ("Start-up", "Unpack and study", "Plan", "Verify and write", "Of all that, on one thread")


def main() -> None:
    from wheelkit.cli.main import run_command
    from wheelkit.commands import draft, pipeline

    marks = [0.0]

    def mark_calls(owner: object, name: str) -> None:
        work = getattr(owner, name)

        def marked(*arguments: object, **keywords: object) -> object:
            marks.append(time.process_time())
            return work(*arguments, **keywords)

        setattr(owner, name, marked)

    mark_calls(pipeline, "open_wheel")
    mark_calls(draft.Draft, "_make_plan")
    mark_calls(draft.Draft, "write")
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):  # noqa: PTH123
        assert run_command(sys.argv[1:]) == 0
    phases = [end - start for start, end in pairwise([*marks, time.process_time()])]
    print(*phases, time.thread_time())


if __name__ == "__main__":
    main()
