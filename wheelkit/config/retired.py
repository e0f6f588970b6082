"""What stored configs may still say, although wheelkit no longer has it."""

# `[tool.wheelkit]` and its platform tables accept these keys, which do nothing.
RETIRED_KEYS = (
    "repair-macos",
    # These were the flags of auditwheel, delvewheel and delocate that wheelkit ignored.
    "allow-pure-python-wheel",
    "analyze-existing",
    "analyze-existing-exes",
    "check-archs",
    "extract-dir",
    "ignore-existing",
    "no-diagnostic",
    "sanitize-rpaths",
    "verbose",
    "with-mangle",
)

# A waiver of one of these rules now waives the rule that took its place.
RETIRED_RULES = {
    "python-needs-gpu": "demands-gpu",
    "stale-msvc-runtime": "stale-cpp-runtime",
    "tag-not-met": "tag-too-old",
}


def current_id(rule: str) -> str:
    """The id of the rule that took a retired one's place. Any other id stays as it is."""
    return RETIRED_RULES.get(rule, rule)
