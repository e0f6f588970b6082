"""Small pieces of English for messages."""

from collections.abc import Callable, Collection, Iterable

_NEAR = 0.8


def listed(items: Iterable[object], most: int = 8) -> str:
    """ "a, b and c", cut short after `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def nearest(name: str, candidates: Iterable[str], essence: Callable[[str], str] = str) -> list[str]:
    """What `name` may be a slip for. `essence` leaves out what all such names have in common."""
    from difflib import SequenceMatcher  # Only errors need it, and start-up time counts.

    def likeness(candidate: str) -> float:
        ours, theirs = (essence(each).lower().replace("_", "-") for each in (name, candidate))
        ratio = SequenceMatcher(None, ours, theirs).ratio()
        # One slip is a large part of a short name.
        is_one_slip = len(ours) == len(theirs) > 3 and (
            sum(a != b for a, b in zip(ours, theirs, strict=True)) == 1
            or any(
                ours[:n] + ours[n + 1] + ours[n] + ours[n + 2 :] == theirs
                for n in range(len(ours) - 1)
            )
        )
        return max(ratio, _NEAR * is_one_slip)

    scores = {each: likeness(each) for each in sorted(set(candidates))}
    best = max([_NEAR, *scores.values()])
    return [each for each, score in scores.items() if score == best][:3]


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
