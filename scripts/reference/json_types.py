"""The types of what the JSON report has of a record."""

from typing import Any, get_type_hints

from wheelkit.core.results import json_fields


def json_types(record: type) -> dict[str, Any]:
    stored = get_type_hints(record)
    types = {}
    for name in json_fields(record):
        if name in stored:
            types[name] = stored[name]
        else:
            types[name] = get_type_hints(getattr(record, name).fget)["return"]
    return types
