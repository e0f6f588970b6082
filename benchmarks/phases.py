"""Runs `wheelkit ARGUMENTS`, and prints the CPU seconds of each phase of its repair."""

import os
import sys
import time
from contextlib import redirect_stdout
from itertools import pairwise

PHASES = ("Start-up", "Unpack", "Plan", "Verify and write")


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
    print(*(end - start for start, end in pairwise([*marks, time.process_time()])))


if __name__ == "__main__":
    main()
