"""Added by wheelkit: what this wheel's builds need, and where their files are.

Every path is relative to site-packages, and is written with "/".
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    # A probe is a file that tells wheelkit's hook where to look for one library.
    class Build(TypedDict):
        label: str
        # A file that is there if the build is installed, or "" if the build always is.
        marker: str
        # How the file names start of the libraries that belong to its version of CUDA or ROCm.
        runtimes: list[str]
        # The probe for each library that it needs, by the library's name.
        libraries: dict[str, str]
        # The distributions whose libraries it needs, which no probe can tell apart.
        distributions: list[str]
        # The distributions that it requires and some other build does not. Its extra brings them.
        requirements: list[str]
        # "cuda", "rocm" or "", and the probes of which any one shows that the driver is there.
        driver: str
        driver_probes: list[str]
        # The oldest CUDA driver that serves it, such as 12040 for 12.4.
        driver_version: int
        # Whether it has GPU code or uses a GPU library.
        uses_gpu: bool
        # The build's own folder for each folder that it sees a copy of. "" is site-packages.
        mirrors: dict[str, str]
        # The file of each module that Python would not find by itself, such as "pkg/__init__".
        modules: dict[str, str]
        # The modules and folders that only other builds have.
        absent: list[str]
        # The paths from which its libraries have moved, and where the loader still looks first.
        vacated: list[str]
        # Whether its code asks functions or frames for their files.
        asks_code_for_file: bool
        # The folders in which Windows must look for DLLs, and whether each must be on PATH too.
        dll_folders: dict[str, bool]
        # The name of the distribution that it was, if its code may ask for that.
        old_name: str


# The values follow these declarations.
FORMAT: int
PROJECT: str
DIST_INFO: str
# The hook is the native library that looks for GPU libraries.
HOOK: str
# The folders of the wheel's outermost packages.
PACKAGES: list[str]
# The most preferred build comes first.
BUILDS: list[Build]
