"""What PyPI asks of METADATA and entry_points.txt."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wheelkit.archive import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.core.results import Finding
from wheelkit.requirements.declared import parse_requirement
from wheelkit.rules import (
    BROKEN_DESCRIPTION,
    INVALID_ENTRY_POINTS,
    INVALID_METADATA,
    MISSING_LICENSE_FILE,
)

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata


_LONGEST_SUMMARY = 512
_LONGEST_URL_LABEL = 32
# This rejects only what no validator accepts. PyPI's own is stricter.
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+")
_FIX = "Correct the project's metadata, and build again."


def findings(wheel: Wheel) -> Iterator[Finding]:
    from packaging.metadata import parse_email

    member = f"{wheel.dist_info}/METADATA"
    raw, _ = parse_email(wheel.metadata)
    has_license_files = raw.get("metadata_version", "") >= "2.4"
    if not has_license_files:
        # Older setuptools wrote the field early. Upload tools drop it, so PyPI never sees it.
        raw.pop("license_files", None)
    for fault in (*_specification_faults(raw), *_pypi_faults(raw), *_classifier_faults(raw)):
        yield INVALID_METADATA.finding(member, f"METADATA: {fault.rstrip('.')}.", _FIX)
    for file in raw.get("license_files", []):
        path = f"{wheel.dist_info}/licenses/{file}"
        if path not in wheel.members:
            message = f"METADATA names the License-File {file}, but there is no {path}."
            yield MISSING_LICENSE_FILE.finding(member, message, "Build with a current backend.")
    if complaint := _description_fault(raw):
        message = f"The description does not render as reStructuredText: {complaint}"
        fix = "Mend the markup, or set its content type if it is Markdown."
        yield BROKEN_DESCRIPTION.finding(member, message, fix)
    member = f"{wheel.dist_info}/entry_points.txt"
    for fault in _entry_point_faults(wheel, member):
        yield INVALID_ENTRY_POINTS.finding(member, f"entry_points.txt {fault}.", _FIX)


def _specification_faults(raw: RawMetadata) -> Iterator[str]:
    from packaging.metadata import ExceptionGroup, Metadata

    try:
        Metadata.from_raw(raw)
    except ExceptionGroup as group:
        yield from sorted(map(str, group.exceptions))


def _pypi_faults(raw: RawMetadata) -> Iterator[str]:
    """Yields what PyPI refuses although the specification allows it."""
    from email.utils import parseaddr

    if len(raw.get("summary", "")) > _LONGEST_SUMMARY:
        yield f"the summary has over {_LONGEST_SUMMARY} characters"
    if raw.get("license") and raw.get("license_expression"):
        yield "License and License-Expression are both given"
    for field in (raw.get("author_email"), raw.get("maintainer_email")):
        _, address = parseaddr(field or "")
        if address and not _EMAIL.fullmatch(address):
            yield f"{address!r} is not an email address"
    yield from _url_faults(raw)
    yield from _direct_url_faults(raw)


def _url_faults(raw: RawMetadata) -> Iterator[str]:
    labelled = raw.get("project_urls", {})
    for label in labelled:
        if not 0 < len(label) <= _LONGEST_URL_LABEL:
            yield f"the URL label {label!r} must have 1 to {_LONGEST_URL_LABEL} characters"
    unlabelled = [url for url in (raw.get("home_page"), raw.get("download_url")) if url]
    for url in (*unlabelled, *labelled.values()):
        if not _is_web_address(url):
            yield f"{url!r} is not an http or https URL"


def _direct_url_faults(raw: RawMetadata) -> Iterator[str]:
    for field in (raw.get("requires_dist"), raw.get("provides_dist"), raw.get("obsoletes_dist")):
        for text in field or ():
            requirement = parse_requirement(text) if "@" in text else None
            if requirement and requirement.url:
                yield f"the requirement {requirement.name} has a direct URL"


def _is_web_address(url: str) -> bool:
    try:
        return urlsplit(url).scheme in ("http", "https")
    except ValueError:
        return False


def _classifier_faults(raw: RawMetadata) -> Iterator[str]:
    from trove_classifiers import classifiers, deprecated_classifiers

    for classifier in raw.get("classifiers", []):
        if classifier in deprecated_classifiers:
            yield f"the classifier {classifier!r} is deprecated"
        elif classifier not in classifiers:
            yield f"the classifier {classifier!r} is unknown"


def _description_fault(raw: RawMetadata) -> str | None:
    content_type = raw.get("description_content_type") or "text/x-rst"
    description = raw.get("description", "")
    if not description.strip() or content_type.partition(";")[0].strip().lower() != "text/x-rst":
        return None
    from readme_renderer.rst import render

    complaints = io.StringIO()
    try:
        if render(description, stream=complaints) is not None:
            return None
    except RecursionError:
        return "it is nested too deeply."
    first_complaint = complaints.getvalue().partition("\n")[0]
    return first_complaint.replace("<string>:", "line ") or "it is empty."


def _entry_point_faults(wheel: Wheel, member: str) -> Iterator[str]:
    if member not in wheel.members:
        return
    import configparser

    parser = configparser.ConfigParser(delimiters=("=",))
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(wheel.read(member).decode())
    except BadWheelError:  # the archive rules report it
        return
    except UnicodeDecodeError:
        yield "is not UTF-8"
    except configparser.Error as error:
        yield f"is not an INI file: {' '.join(str(error).split()).rstrip('.')}"
    else:
        for section in filter(parser.has_section, ("console_scripts", "gui_scripts")):
            for name in parser[section]:
                if not re.fullmatch(r"[\w.-]+", name):
                    yield f"has the script name {name!r}"
