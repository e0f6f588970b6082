"""Writes a planned merged wheel and its companions."""

from pathlib import Path

from wheelkit.archive import Written, open_wheel
from wheelkit.archive.wheel.combine import Piece, combine_wheels
from wheelkit.config import Options
from wheelkit.planning.merge.plan import MergedWheels
from wheelkit.size.companions import companion_dist_info, companion_filename
from wheelkit.stages.output import verify


def write_merged(wheels: MergedWheels, folder: Path, options: Options) -> list[Path]:
    """Returns the main wheel, and then its companions."""

    def verify_edits() -> None:
        for build in wheels.builds:
            verify(build.model.view, build.changes)

    jobs, level = options.jobs, options.zip_compression_level
    main = combine_wheels(
        folder, wheels.filename, wheels.members, jobs=jobs, level=level, meanwhile=verify_edits
    )
    files = [main]
    if not wheels.companions:
        return files
    with open_wheel(main) as written:
        for name, own_members in wheels.companions.items():
            filename = companion_filename(name, written)
            members = dict(own_members)
            for file, content in companion_dist_info(name, written).items():
                path = f"{filename.distribution}-{filename.version}.dist-info/{file}"
                members[path] = Piece(wheels.builds[0].wheel, path, Written(content))
            files.append(combine_wheels(folder, filename, members, jobs=jobs, level=level))
    return files
