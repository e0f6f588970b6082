"""A wheel's sizes as rows with bars, for the terminal and for Markdown."""

import shlex
from collections.abc import Iterator, Sequence

from wheelkit.core.results import WheelReport
from wheelkit.core.size_results import Sizes, SizeShare
from wheelkit.core.wording import counted, in_megabytes
from wheelkit.report.terminal import Terminal

_WIDTH = 24
_MOST_MEMBERS = 10
_NO_REMEDY = "No option of `wheelkit repair` would make this smaller."


def tables(sizes: Sizes) -> Iterator[tuple[str, Sequence[SizeShare]]]:
    """Yields the title and the rows of each table."""
    members = list(sizes.members[:_MOST_MEMBERS])
    if rest := sizes.members[_MOST_MEMBERS:]:
        members.append(
            SizeShare(counted(len(rest), "other file"), sum(share.size for share in rest))
        )
    yield "By file", members
    if sizes.gpu_architectures:
        yield "By GPU architecture", sizes.gpu_architectures
    if kinds := [kind for kind in sizes.kinds if kind.size]:
        yield "Not needed to run", kinds


def bar(share: SizeShare, sizes: Sizes, block: str = "█") -> str:
    return block * round(_WIDTH * share.size / sizes.total)


def write_sizes(terminal: Terminal, wheel: WheelReport) -> None:
    sizes = wheel.sizes
    if sizes is None:
        return
    block = "█" if terminal.is_unicode else "#"
    terminal.line((wheel.path, "bold"), f"  {in_megabytes(sizes.total)}")
    for title, shares in tables(sizes):
        terminal.line((title, "dim"))
        for share in shares:
            drawn = bar(share, sizes, block).ljust(_WIDTH)
            terminal.line(f"  {in_megabytes(share.size):>9} ", (drawn, "cyan"), " ", share.name)
    terminal.line(("Options of `wheelkit repair`" if sizes.remedies else _NO_REMEDY, "dim"))
    for remedy in sizes.remedies:
        terminal.line("  ", (shlex.join(remedy.options), "green"))
        result = f"saves {in_megabytes(remedy.saving)}, leaving {in_megabytes(remedy.size)}"
        terminal.line(f"    {result}", (f"; costs: {remedy.cost}", "dim"))
