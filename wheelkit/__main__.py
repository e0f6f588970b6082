import sys

from wheelkit.cli.main import run_command

# Unlike the `wheelkit` program, this lets Python end as usual, so that a profiler can report.
raise SystemExit(run_command(sys.argv[1:]))
