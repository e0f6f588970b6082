"""Rewrite the function tables and the documentation's list of libraries."""

from __future__ import annotations

import argparse
import sys

from wheelkit.catalog import load_catalog
from wheelkit.catalog.library import DATA

from . import DerivationError
from .api import read_api
from .docs import PAGE, with_current_table
from .render import render_names, render_table
from .rules import all_rules
from .table import derive_table


def main() -> int:
    catalog = load_catalog()
    libraries = {library.name: library for library in catalog.libraries}
    parser = argparse.ArgumentParser(prog="python -m scripts.derive_catalog", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="LIBRARY", help="default: all")
    names = parser.parse_args().names or list(libraries)
    if unknown := [name for name in names if name not in libraries.keys() & all_rules().keys()]:
        parser.error(f"not in both libraries.toml and rules.toml: {', '.join(unknown)}")

    status = 0
    for name in names:
        library, rules = libraries[name], all_rules()[name]
        try:
            api = read_api(library, rules)
            text = render_table(derive_table(library, rules, api), rules)
        except DerivationError as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
            continue
        (DATA / "functions" / f"{name}.toml").write_text(text, encoding="utf-8")
        (DATA / "names" / f"{name}.txt").write_text(render_names(api), encoding="utf-8")
        print(f"{name}: {len({each.symbol for each in api.functions})} prototypes")
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8"), catalog), encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
