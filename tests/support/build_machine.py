"""A machine with libraries to bundle, which a repaired wheel must not go on needing."""

import shutil
from itertools import count
from pathlib import Path

import wheelkit
from tests.support.repairing import Result, refusal, repair
from tests.support.wheels import Content, write_files

# Options that waive a rule, which a later repair would apply again.
_WAIVERS = ("disable_isa_ext_check", "no_update_tags", "no_forgive_preloads")


class BuildMachine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._folders = (folder / f"repair-{number}" for number in count())

    def host(self, *libraries: Path, folder: str = "lib", **files: Content) -> Path:
        """A folder that holds these files. It is out of reach once `repair` has returned."""
        named = {library.name: library for library in libraries} | files
        return write_files(self.folder / "host" / folder, named)

    def repair(self, stock: Path, *, passes_check: bool = True, **options) -> Result:
        """Repair, and see that doing so again changes nothing, with the libraries or without."""
        result = repair(stock, next(self._folders), passes_check=passes_check, **options)
        self._assert_settled(result.wheel, options)
        shutil.rmtree(self.folder / "host", ignore_errors=True)
        self._assert_settled(result.wheel, options)
        waivers = {name: value for name, value in options.items() if name in _WAIVERS}
        self._assert_settled(result.wheel, waivers)
        return result

    def refusal(self, stock: Path, **options) -> Result:
        return refusal(stock, next(self._folders), **options)

    def _assert_settled(self, wheel: Path, options) -> None:
        (again,) = wheelkit.repair(wheel, next(self._folders), **options).wheels
        assert (again.exit_code, again.actions) == (0, ()), again.findings
        assert Path(again.output).name == wheel.name
        assert Path(again.output).read_bytes() == wheel.read_bytes()
