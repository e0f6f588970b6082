"""The stages that make a wheel's binaries smaller, in their order."""

from pathlib import Path

from wheelkit.analysis import LoadModel, Step
from wheelkit.core.progress import Progress
from wheelkit.size.duplicates import drop_copies
from wheelkit.size.kernels import edit_kernels
from wheelkit.size.stripping import strip_binaries
from wheelkit.stages.plan import Stage


class Shrinker:
    """Each stage does nothing unless an option asks for it."""

    def __init__(self, scratch: Path, progress: Progress) -> None:
        self._scratch = scratch
        self._progress = progress
        self.lossless_stages: list[Stage] = [drop_copies, self._strip]
        self.stages: list[Stage] = [*self.lossless_stages, self._edit_kernels]

    def _strip(self, model: LoadModel) -> Step:
        return strip_binaries(model, self._scratch)

    def _edit_kernels(self, model: LoadModel) -> Step:
        options = model.options
        compresses = options.compress_kernels or options.kernel_compression_level
        if compresses or options.drop_arch or options.keep_arch:
            yield from edit_kernels(model, self._scratch, self._progress)
