"""What PyPI asks of a wheel."""

from wheelkit.rules.rule import Rule

PLATFORM_TAG = Rule(
    "platform-tag",
    "error",
    "PyPI does not accept the wheel's platform tag",
    "A plain `linux_x86_64` tag promises nothing, so PyPI refuses it. `wheelkit repair` gives the "
    "wheel the oldest manylinux or musllinux tag that it meets.",
    pypi_only=True,
)
WHEEL_NAME = Rule(
    "wheel-name",
    "error",
    "The file name is not normalised, or disagrees with the metadata",
    "PyPI wants the project's name in lower case with `_` for punctuation, the version as in "
    "`METADATA`, and a `.dist-info` folder spelled like the file. Build with a current backend, "
    "and do not rename wheels.",
    pypi_only=True,
)
TAG_MISMATCH = Rule(
    "tag-mismatch",
    "warning",
    "The tags in `WHEEL` differ from those in the file name",
    "The wheel was renamed. pip goes by the name when it installs, but `pip check` then calls the "
    "package unsupported. Retag it with `python -m wheel tags`.",
)
LOCAL_VERSION = Rule(
    "local-version",
    "error",
    "The version has a local part, such as `+cu128`",
    "PyPI refuses local versions. Put the variant in the project's name, or publish to an index of "
    "your own and pass `--private-index`.",
    pypi_only=True,
)
WHEEL_TOO_LARGE = Rule(
    "wheel-too-large",
    "error",
    "The wheel is over PyPI's size limit",
    "It is a warning over the default limit of 100 MiB, which projects can have raised, and an "
    "error over 1 GiB, the most that PyPI takes. Leave GPU libraries outside the wheel, drop GPU "
    "architectures, and strip debug information.",
    pypi_only=True,
)
OBFUSCATED_CODE = Rule(
    "obfuscated-code",
    "error",
    "A Python file is encrypted with PyArmor or SourceDefender",
    "PyPI scans uploads for both and refuses them. Publish plain source, or use an index of your "
    "own and pass `--private-index`.",
    pypi_only=True,
)
INVALID_METADATA = Rule(
    "invalid-metadata",
    "error",
    "METADATA has a field that PyPI refuses",
    "Every field must follow the core metadata specification of its `Metadata-Version`. PyPI also "
    "refuses requirements with a direct URL, unknown or deprecated classifiers, malformed URLs and "
    "email addresses, a summary of over 512 characters, and `License` beside "
    "`License-Expression`. If a classifier or metadata version is new, upgrade `trove-classifiers` "
    "or `packaging`, which wheelkit asks.",
    pypi_only=True,
)
MISSING_LICENSE_FILE = Rule(
    "missing-license-file",
    "error",
    "A `License-File` is not in `.dist-info/licenses`",
    "From metadata version 2.4, PyPI requires every file that is named. Build with a current "
    "backend.",
    pypi_only=True,
)
BROKEN_DESCRIPTION = Rule(
    "broken-description",
    "error",
    "The description is not valid reStructuredText",
    "PyPI refuses a description that it cannot render, and assumes reStructuredText unless "
    "`Description-Content-Type` says otherwise. Mend the markup, or state the type.",
    pypi_only=True,
)
INVALID_ENTRY_POINTS = Rule(
    "invalid-entry-points",
    "error",
    "`entry_points.txt` is malformed, or a script's name is not a plain file name",
    "The file must be UTF-8 INI text, and script names may hold only letters, digits, `_`, `.` "
    "and `-`.",
    pypi_only=True,
)
