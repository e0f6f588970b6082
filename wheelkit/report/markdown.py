"""A report as GitHub-flavoured Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from wheelkit.core.release_results import Release
from wheelkit.core.results import Finding, Report, WheelReport
from wheelkit.core.run_results import Execution
from wheelkit.core.size_results import Sizes
from wheelkit.core.wording import in_megabytes
from wheelkit.report import grid
from wheelkit.report.causes import grouped, tally
from wheelkit.report.mermaid import import_graph
from wheelkit.report.sizes import bar, tables
from wheelkit.report.summary import execution_facts, gpu_code, inspection, output_tail, verdict
from wheelkit.report.terminal import printable

_MOST_REPEATS = 10
# An underscore inside a word is never emphasis.
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
# Escapes do not stop GitHub from linking addresses, mentions and issues, or drawing :emoji:.
_LINKED_LATER = re.compile(r"@|#(?=\d)|:(?=[\w/+-])|\bwww(?=\.)|\bGH(?=-\d)", re.I)
_WORD_JOINER = "&#8288;"
_STARTS_A_BLOCK = re.compile(r"^\d*(?=[-+.)=])")


def markdown(report: Report) -> str:
    blocks: list[str] = []
    for release in report.releases:
        blocks += _release(release, report)
    for wheel in report.wheels:
        blocks += _blocks(wheel)
    return "\n".join(f"{block}\n" for block in blocks)


def escaped(text: str) -> str:
    """Text that renders as itself, on one line."""
    text = _SYNTAX.sub(r"\\\g<0>", printable(text).strip())
    text = _LINKED_LATER.sub(rf"\g<0>{_WORD_JOINER}", text)
    return _STARTS_A_BLOCK.sub(r"\g<0>\\", text, count=1)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"


def _release(release: Release, report: Report) -> Iterator[str]:
    yield f"## {escaped(f'{release.project} {release.version}')}"
    word = verdict(release.ok, grid.wheels_of(release, report))
    yield f"**{word}:** {escaped(grid.headline(release, report))}."
    heading, *rows = grid.rows(release, report)
    rule = "|---" * len(heading) + "|"
    yield "\n".join([_row(heading), rule, *map(_row, rows)])
    yield from finding_blocks(release.findings)


def finding_blocks(findings: Iterable[Finding]) -> Iterator[str]:
    for severity, rule, fix, snippet, shown, hidden in grouped(findings, _MOST_REPEATS):
        yield f"### {severity.title()}: {escaped(rule)}"
        lines = []
        for cause in shown:
            lines.append(f"- {escaped(cause.first.message)}")
            if cause.chain:
                lines.append(f"  - Chain: {' &rarr; '.join(map(escaped, cause.chain))}")
            if cause.others:
                lines.append(f"  - Also {escaped(cause.others)}")
        if hidden:
            lines.append(f"- And {hidden:,} more like these.")
        yield "\n".join(lines)
        if fix:
            yield f"**Fix:** {escaped(fix)}"
        if snippet:
            yield _code_block(snippet)


def _blocks(wheel: WheelReport) -> Iterator[str]:
    yield f"## {escaped(PurePath(wheel.output or wheel.path).name)}"
    counts = tally(wheel.findings, len(wheel.waived))
    yield f"**{verdict(not wheel.exit_code, [wheel])}:** {counts}."
    yield from finding_blocks(wheel.findings)
    if wheel.kept:
        yield f"The wheel as it was built is kept: {escaped(wheel.kept)}"
    if wheel.actions:
        yield "### Changes"
        yield "\n".join(
            f"- {escaped(action.kind)}: {escaped(action.subject)} ({escaped(action.detail)})"
            for action in wheel.actions
        )
    yield "### Inspected"
    yield f"{inspection(wheel).capitalize()}."
    if with_code := [binary for binary in wheel.binaries if binary.gpu_architectures]:
        yield "\n".join(
            f"- {escaped(binary.path)}: {escaped(gpu_code(binary.gpu_architectures))}"
            for binary in with_code
        )
    if graph := import_graph(wheel):
        yield f"```mermaid\n{graph}\n```"
    yield from _execution(wheel.execution)
    if wheel.sizes:
        yield from _sizes(wheel.sizes)


def _sizes(sizes: Sizes) -> Iterator[str]:
    yield f"### Size: {in_megabytes(sizes.total)}"
    for title, shares in tables(sizes):
        lines = [f"| {title} | Compressed | |", "|---|---:|---|"]
        for share in shares:
            size = in_megabytes(share.size)
            lines.append(f"| {escaped(share.name)} | {size} | {bar(share, sizes)} |")
        yield "\n".join(lines)
    if sizes.remedies:
        lines = ["| Options | Save | Cost |", "|---|---:|---|"]
        for remedy in sizes.remedies:
            options = escaped(" ".join(remedy.options))
            lines.append(f"| {options} | {in_megabytes(remedy.saving)} | {escaped(remedy.cost)} |")
        yield "\n".join(lines)


def _execution(execution: Execution | None) -> Iterator[str]:
    if execution is None:
        yield "Nothing from the wheel was executed."
        return
    (title, outcome), *facts = execution_facts(execution)
    yield f"### {title}"
    yield escaped(outcome[:1].upper() + outcome[1:])
    if facts:
        yield "\n".join(f"- {label}: {escaped(value)}" for label, value in facts)
    if output := output_tail(execution):
        yield _code_block(output)


def _code_block(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    # The fence has to be longer than any run of backticks inside it.
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{text}\n{fence}"
