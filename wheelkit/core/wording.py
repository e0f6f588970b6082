"""Small pieces of English for messages."""

from collections.abc import Collection, Iterable


def listed(items: Iterable[object], most: int = 8) -> str:
    """ "a, b and c", cut short after `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def nearest(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> list[str]:
    from difflib import get_close_matches  # Only errors need it, and start-up time counts.

    return get_close_matches(name, sorted(set(candidates)), 3, cutoff)


def suggestion(word: str, known: Collection[str]) -> str:
    close = nearest(word, known)
    return f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(known)}."


def sized(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift > 0:
            return f"{count / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return counted(count, "byte")


def in_megabytes(count: int) -> str:
    """In powers of ten, as an index states a download."""
    if count >= 10**9:
        return f"{count / 10**9:.2f} GB"
    return f"{count / 10**6:.1f} MB" if count >= 10**6 else f"{count / 1000:.1f} kB"
