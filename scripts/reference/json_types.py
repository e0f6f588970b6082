"""The types of what the JSON report has of a record."""

from typing import Any, get_type_hints

import wheelkit
from wheelkit.core.results import json_fields


def type_hints(owner: object) -> dict[str, Any]:
    # The results' module imports some of the public records only for type checkers.
    public = {name: getattr(wheelkit, name) for name in wheelkit.__all__}
    return get_type_hints(owner, localns=public)


def json_types(record: type) -> dict[str, Any]:
    stored = type_hints(record)
    types = {}
    for name in json_fields(record):
        if name in stored:
            types[name] = stored[name]
        else:
            types[name] = type_hints(getattr(record, name).fget)["return"]
    return types
