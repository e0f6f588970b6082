"""The ZIP file, its RECORD and its members' names."""

from wheelkit.core.errors import BadBinaryError, BadWheelError
from wheelkit.rules.rule import Rule

UNREADABLE_WHEEL = Rule(
    BadWheelError.rule,
    "error",
    "The file cannot be read as a wheel",
    "It is cut short or corrupt, lacks `METADATA`, `WHEEL` or `RECORD`, or has a member that "
    "cannot be installed safely. Download or build it again.",
)
DAMAGED_BINARY = Rule(
    BadBinaryError.rule,
    "error",
    "A PE or ELF file is truncated or contradicts itself",
    "Rebuild it. `check` leaves the file out of the other rules, and gives a warning for one in a "
    "folder of tests.",
)
ZIP_FRAMING = Rule(
    "zip-framing",
    "error",
    "The ZIP file is framed in a way that PyPI refuses",
    "PyPI refuses archives that two installers could read differently: with bytes before, between "
    "or after the records, duplicate names, headers that disagree, data descriptors, comments on "
    "members, or compression other than deflate. Unzip the wheel and pack it again with `python "
    "-m wheel pack`. `--private-index` allows data descriptors, comments, odd extra fields and "
    "high compression ratios, which installers accept.",
)
RECORD_MISMATCH = Rule(
    "record-mismatch",
    "error",
    "RECORD does not match the files in the wheel",
    "A name, size or hash differs, so the wheel was changed after it was built, or damaged. PyPI "
    "compares the names, and some installers the hashes. After an edit on purpose, unzip the wheel "
    "and pack it again with `python -m wheel pack`. A hash weaker than SHA-256 is a warning.",
)
NAME_COLLISION = Rule(
    "name-collision",
    "error",
    "Two members install to the same file",
    "Windows and macOS ignore case, so one file overwrites the other. So does a member under "
    "`.data/platlib` that repeats one at the top. Rename or drop one. It is a note when the names "
    "differ by case and the wheel is only for Linux, and a warning when the contents are the same.",
)
WINDOWS_NAME = Rule(
    "windows-name",
    "error",
    "A wheel that installs on Windows has a name that cannot exist there",
    'Windows has no files named like devices (`con`, `aux.py`), with any of `<>:"|?*`, or ending '
    "in a dot or a space. Rename the file.",
)
PATH_TOO_LONG = Rule(
    "path-too-long",
    "error",
    "A member's path may be too long to install",
    "Unless long paths are switched on, Windows allows 259 characters, and a usual `site-packages` "
    "takes about 80 of them. Shorten the path. It is a note in a wheel that does not install on "
    "Windows, and an error when one part is over the 255 that any file system allows.",
)
