"""Options that environment variables give."""

import os
from dataclasses import replace
from typing import Any

from wheelkit.config.options import Options, specs_of
from wheelkit.core.errors import UsageError


def with_variables(options: Options, prefixes: tuple[str, ...]) -> Options:
    """Variables rank below the config, as the manylinux images always set AUDITWHEEL_PLAT."""
    given: dict[str, Any] = {}
    for name, spec in specs_of(Options).items():
        if (
            getattr(options, name) is None
            and spec.variable.startswith(prefixes)
            and os.environ.get(spec.variable)
        ):
            value = os.environ[spec.variable]
            try:
                given[name] = spec.convert(value)
            except ValueError as error:
                raise UsageError(
                    f"{spec.variable} cannot be {value!r}: {error}.", "Correct it, or unset it."
                ) from None
    return replace(options, **given)
