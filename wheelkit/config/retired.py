"""What stored configs may still say, although wheelkit no longer has it."""

# These keys are accepted, and do nothing.
RETIRED_KEYS = ("repair-macos",)

# A waiver of one of these rules now waives the rule that took its place.
RETIRED_RULES = {
    "python-needs-gpu": "demands-gpu",
    "stale-msvc-runtime": "stale-cpp-runtime",
    "tag-not-met": "tag-too-old",
}
