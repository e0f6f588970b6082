"""Small pieces of English for messages."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

# One slip in a word of four letters is still this alike.
_NEAR = 0.75


def listed(items: Iterable[object], most: int = 8) -> str:
    """Joins the distinct items as in "a, b and c", and only counts those after `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, singular: str, plural: str = "") -> str:
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural or singular + 's'}"


def nearest(name: str, candidates: Iterable[str], essence: Callable[[str], str] = str) -> list[str]:
    """Returns up to three candidates that `name` may be a misspelling of.

    `essence` strips what all such names have in common, such as a library's suffix.
    """
    from difflib import get_close_matches

    def comparable(word: str) -> str:
        return essence(word).lower().replace("_", "-")

    by_comparable = defaultdict(list)
    for candidate in sorted(set(candidates)):
        by_comparable[comparable(candidate)].append(candidate)
    closest = get_close_matches(comparable(name), by_comparable, n=1, cutoff=_NEAR)
    return by_comparable[closest[0]][:3] if closest else []


def suggestion(word: str, known: Collection[str]) -> str:
    close = nearest(word, known)
    return f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(known)}."


def sized(count: int) -> str:
    """Spells a number of bytes in powers of two, such as "1.5 MiB"."""
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift > 0:
            return f"{count / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return counted(count, "byte")


def in_megabytes(count: int) -> str:
    """Spells a size in kB, MB or GB: in powers of ten, as an index states a download."""
    if count >= 10**9:
        return f"{count / 10**9:.2f} GB"
    return f"{count / 10**6:.1f} MB" if count >= 10**6 else f"{count / 1000:.1f} kB"


def in_builds(labels: Sequence[str], message: str) -> str:
    """A message that holds for only some of a merged wheel's builds."""
    builds = "build" if len(labels) == 1 else "builds"
    return f"In the {builds} {listed(labels)}: {message}"


def builds_named_in(message: str) -> str:
    """The start that `in_builds` has given to the message, or ""."""
    return message.partition(": ")[0] if message.startswith("In the build") else ""
