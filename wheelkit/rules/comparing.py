"""What a wheel has lost or begun to need since the previous release."""

from wheelkit.rules.rule import Rule

LIBRARY_ADDED = Rule(
    "library-added",
    "warning",
    "The wheel needs a library that the previous release did not",
    "Users who upgrade may not have it. It is a note when the library is in the wheel or is lazy. "
    "System libraries are not reported.",
)
TURNED_EAGER = Rule(
    "turned-eager",
    "warning",
    "A library that was lazy in the previous release is now needed at load time",
    "The repair step was skipped, or new code imports something that cannot be lazy.",
)
LIBC_FLOOR_RAISED = Rule(
    "libc-floor-raised",
    "warning",
    "The wheel needs a newer glibc or musl than the previous release",
    "Users of older systems get the previous release or a build from source. The floor is the "
    "oldest tag, or the newest glibc symbol if that is higher. Build in the same image as before.",
)
GPU_ARCHITECTURE_DROPPED = Rule(
    "gpu-architecture-dropped",
    "warning",
    "The wheel no longer has code for a GPU architecture",
    "Kernels then fail on those GPUs, or are compiled from PTX at first use. Check `-gencode` or "
    "`CMAKE_CUDA_ARCHITECTURES`; a new toolkit drops old architectures.",
)
MODULE_REMOVED = Rule(
    "module-removed",
    "warning",
    "A module of the previous release is gone",
    "An optional part may have been left out of the build without an error. It is a note for "
    "Python modules with a private name.",
)
SIZE_GROWTH = Rule(
    "size-growth",
    "warning",
    "The wheel has grown by over 20% and 100 KiB",
    "The finding names the members that grew most. Look for debug information, a library bundled "
    "by accident, or test data.",
)
NOTHING_TO_COMPARE = Rule(
    "nothing-to-compare",
    "warning",
    "`--against` names no wheel of this platform",
    "No comparison was made. Give a folder with the previous release's wheel for each platform.",
)
