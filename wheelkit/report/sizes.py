"""A wheel's sizes as rows with bars, for the terminal and for Markdown."""

import shlex
from collections.abc import Iterator, Sequence

from wheelkit.core.results import Sizes, SizeShare, WheelReport
from wheelkit.core.wording import counted, in_megabytes
from wheelkit.report.terminal import Terminal

_WIDTH, _MOST_MEMBERS = 24, 10


def tables(sizes: Sizes) -> Iterator[tuple[str, Sequence[SizeShare]]]:
    members, rest = list(sizes.members[:_MOST_MEMBERS]), sizes.members[_MOST_MEMBERS:]
    if rest:
        members.append(SizeShare(counted(len(rest), "other file"), sum(e.size for e in rest)))
    yield "By file", members
    if sizes.gpu_architectures:
        yield "By GPU architecture", sizes.gpu_architectures
    if kinds := [each for each in sizes.kinds if each.size]:
        yield "Not needed to run", kinds


def bar(share: SizeShare, sizes: Sizes, block: str = "█") -> str:
    return block * round(_WIDTH * share.size / sizes.total)


def write_sizes(terminal: Terminal, wheel: WheelReport) -> None:
    if (sizes := wheel.sizes) is None:
        return
    terminal.line((wheel.path, "bold"), f"  {in_megabytes(sizes.total)}")
    for title, shares in tables(sizes):
        terminal.line((title, "dim"))
        for each in shares:
            drawn = bar(each, sizes, "█" if terminal.is_unicode else "#").ljust(_WIDTH)
            terminal.line(f"  {in_megabytes(each.size):>9} ", (drawn, "cyan"), " ", each.name)
    terminal.line(
        ("Options of `wheelkit repair`" if sizes.remedies else "No option would shrink it", "dim")
    )
    for remedy in sizes.remedies:
        terminal.line("  ", (shlex.join(remedy.options), "green"))
        result = f"saves {in_megabytes(remedy.saving)}, leaving {in_megabytes(remedy.size)}"
        terminal.line(f"    {result}", (f"; costs: {remedy.cost}", "dim"))
