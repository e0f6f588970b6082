"""What one case did with one tool, and how two such results differ."""

import json
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path


@dataclass
class Call:
    """One run of the tool. The suite's assertions alone would miss a wrong tag or library."""

    succeeded: bool
    wheels: list[str]
    libraries: list[str]
    output: str


@dataclass
class Result:
    calls: list[Call] = field(default_factory=list)
    # By line of the suite's file, as text because JSON's keys are.
    failures: dict[str, str] = field(default_factory=dict)
    not_run: str = ""


def differences(peer: Result, ours: Result) -> dict[str, str]:
    """Each respect in which the results differ, such as "libraries" or "line 12", with details."""
    found = {
        line: peer.failures.get(line) or ours.failures[line]
        for line in sorted(peer.failures.keys() ^ ours.failures.keys())
    }
    for theirs, mine in zip_longest(peer.calls, ours.calls):
        if theirs is None or mine is None:
            found["calls"] = f"{len(peer.calls)} of the peer, {len(ours.calls)} of wheelkit"
        elif theirs.succeeded != mine.succeeded:
            verb = "accepts" if mine.succeeded else "refuses"
            found[verb] = (theirs if mine.succeeded else mine).output
        elif theirs.wheels != mine.wheels:
            found["wheels"] = f"{theirs.wheels} became {mine.wheels}"
        if theirs and mine and theirs.wheels and mine.wheels and theirs.libraries != mine.libraries:
            found["libraries"] = f"{theirs.libraries} became {mine.libraries}"
    return found


def save(results: dict[str, Result], path: Path) -> None:
    data = {case: asdict(result) for case, result in results.items()}
    path.write_text(json.dumps(data, indent=1), encoding="utf-8")


def load(path: Path) -> dict[str, Result]:
    return {
        case: Result([Call(**call) for call in data["calls"]], data["failures"], data["not_run"])
        for case, data in json.loads(path.read_text(encoding="utf-8")).items()
    }
