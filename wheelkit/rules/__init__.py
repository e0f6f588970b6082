"""Every rule of every command. explanations.toml has what users are told of each."""

from wheelkit.rules.rule import Rule

# Loading
MISSING_LIBRARY = Rule("missing-library", "error")
MSVC_RUNTIME = Rule("msvc-runtime", "warning")
EAGER_GPU_IMPORT = Rule("eager-gpu-import", "error")
VENDORED_DRIVER = Rule("vendored-driver", "error")
MIXED_CUDA_MAJORS = Rule("mixed-cuda-majors", "warning")
DELAY_IMPORT_SEARCH = Rule("delay-import-search", "warning")
DEPENDENT_LOAD_FLAGS = Rule("dependent-load-flags", "error")
DUPLICATE_LIBRARY = Rule("duplicate-library", "warning")
DAMAGED_PROXY = Rule("damaged-proxy", "error")

# Linking
MISSING_SYMBOL = Rule("missing-symbol", "error")
UNDEFINED_SYMBOL = Rule("undefined-symbol", "error")
LINKS_LIBPYTHON = Rule("links-libpython", "error")
UNUSED_LIBRARY = Rule("unused-library", "warning")
ABSOLUTE_RUN_PATH = Rule("absolute-run-path", "warning")
DEBUG_RUNTIME = Rule("debug-runtime", "error")
STALE_CPP_RUNTIME = Rule("stale-cpp-runtime", "warning")
DEBUG_SYMBOLS = Rule("debug-symbols", "warning")

# Platform
WRONG_ARCHITECTURE = Rule("wrong-architecture", "error")
MODULE_SUFFIX = Rule("module-suffix", "error")
WRONG_PYTHON_DLL = Rule("wrong-python-dll", "error")
TAG_TOO_OLD = Rule("tag-too-old", "error")
WRONG_LIBC = Rule("wrong-libc", "error")
EXECUTABLE_STACK = Rule("executable-stack", "error")
MISALIGNED_SEGMENT = Rule("misaligned-segment", "error")
ORPHAN_VERSION_NEED = Rule("orphan-version-need", "error")
ABI3_VIOLATION = Rule("abi3-violation", "error")

# Archive
UNREADABLE_WHEEL = Rule("unreadable-wheel", "error")
DAMAGED_BINARY = Rule("damaged-binary", "error")
ZIP_FRAMING = Rule("zip-framing", "error")
RECORD_MISMATCH = Rule("record-mismatch", "error")
NAME_COLLISION = Rule("name-collision", "error")
WINDOWS_NAME = Rule("windows-name", "error")
PATH_TOO_LONG = Rule("path-too-long", "error")

# Upload
PLATFORM_TAG = Rule("platform-tag", "error", pypi_only=True)
WHEEL_NAME = Rule("wheel-name", "error", pypi_only=True)
TAG_MISMATCH = Rule("tag-mismatch", "warning")
LOCAL_VERSION = Rule("local-version", "error", pypi_only=True)
WHEEL_TOO_LARGE = Rule("wheel-too-large", "error", pypi_only=True)
OBFUSCATED_CODE = Rule("obfuscated-code", "error", pypi_only=True)
INVALID_METADATA = Rule("invalid-metadata", "error", pypi_only=True)
MISSING_LICENSE_FILE = Rule("missing-license-file", "error", pypi_only=True)
BROKEN_DESCRIPTION = Rule("broken-description", "error", pypi_only=True)
INVALID_ENTRY_POINTS = Rule("invalid-entry-points", "error", pypi_only=True)

# Comparing with a release
LIBRARY_ADDED = Rule("library-added", "warning", option="against")
TURNED_EAGER = Rule("turned-eager", "warning", option="against")
LIBC_FLOOR_RAISED = Rule("libc-floor-raised", "warning", option="against")
GPU_ARCHITECTURE_DROPPED = Rule("gpu-architecture-dropped", "warning", option="against")
MODULE_REMOVED = Rule("module-removed", "warning", option="against")
SIZE_GROWTH = Rule("size-growth", "warning", option="against")
NOTHING_TO_COMPARE = Rule("nothing-to-compare", "warning", option="against")

# Running
NOT_EXECUTED = Rule("not-executed", "error", option="run")
INSTALL_FAILED = Rule("install-failed", "error", option="run")
IMPORT_FAILED = Rule("import-failed", "error", option="run")
RUN_FAILED = Rule("run-failed", "error", option="run")
RUN_CRASHED = Rule("run-crashed", "error", option="run")
RUN_TIMED_OUT = Rule("run-timed-out", "error", option="run")
CALL_DURING_IMPORT = Rule("call-during-import", "warning", option="run")
PYTHON_NEEDS_GPU = Rule("python-needs-gpu", "warning", option="run")
LIBRARY_NOT_HIDDEN = Rule("library-not-hidden", "warning", option="run")

# Repairing
CANNOT_BE_LAZY = Rule("cannot-be-lazy", "error")
STAYS_EAGER = Rule("stays-eager", "warning")
PLUGIN_LEFT_EAGER = Rule("plugin-left-eager", "warning")
ALREADY_LAZY = Rule("already-lazy", "error")
NO_FAILURE_VALUE = Rule("no-failure-value", "note")
GPU_REQUIREMENTS = Rule("gpu-requirements", "warning")
GPU_LIBRARY_EXTERNAL = Rule("gpu-library-external", "note")
VENDORED_SYSTEM_LIBRARY = Rule("vendored-system-library", "error")
STALE_MSVC_RUNTIME = Rule("stale-msvc-runtime", "error")
UNREACHABLE_LIBRARY = Rule("unreachable-library", "error")
NAME_CLASH = Rule("name-clash", "error")
UNREADABLE_PYTHON = Rule("unreadable-python", "error")
EDIT_FORBIDDEN = Rule("edit-forbidden", "error")
TAG_NOT_MET = Rule("tag-not-met", "error")
TAG_KEPT = Rule("tag-kept", "warning")
LIBRARIES_IN_PURE_WHEEL = Rule("libraries-in-pure-wheel", "warning")
NO_LICENCE_TEXT = Rule("no-licence-text", "note")
SIGNATURE_REMOVED = Rule("signature-removed", "warning")
UNUSED_PATTERN = Rule("unused-pattern", "warning")
REFUSED = Rule("refused", "error")
VERIFICATION_FAILED = Rule("verification-failed", "error")

# Other
UNSUPPORTED_PLATFORM = Rule("unsupported-platform", "warning")
UNUSED_WAIVER = Rule("unused-waiver", "warning")
BUILD_FAILED = Rule("build-failed", "error")
USAGE = Rule("usage", "error")
CANNOT_WRITE = Rule("cannot-write", "error")
ERROR = Rule("error", "error")
