import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

from wheelkit.archive import WheelName, with_requirements, with_tags
from wheelkit.core.errors import BadWheelError

TWO_TAGS = WheelName.parse("pkg-1.0-cp312-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64.whl")
TAG_LINES = "Tag: cp312-abi3-manylinux_2_17_x86_64\nTag: cp312-abi3-manylinux2014_x86_64\n"


@pytest.mark.parametrize(
    "text",
    [
        "pkg-1.0-py3-none-any.whl",
        "My.Pkg_x-1!2.0rc1+cu128-7b-py3.py2-none-win_amd64.win32.whl",
        str(TWO_TAGS),
    ],
)
def test_a_file_name_keeps_its_spelling_and_agrees_with_packaging(text):
    name = WheelName.parse(text)
    assert str(name) == text
    assert set(name.tags) == set(map(str, parse_wheel_filename(text)[3]))


def test_with_platforms_changes_only_the_platform():
    name = WheelName.parse("Pkg-1.0-3-py3-none-any.whl").with_platforms(["b", "a", "b"])
    assert name == WheelName("Pkg", "1.0", "3", ("py3",), ("none",), ("b", "a"))


@pytest.mark.parametrize(
    "text", ["pkg-1.0.tar.gz", "pkg-1.0-none-any.whl", "pkg-1.0-x1-py3-none-any.whl", "pkg.whl"]
)
def test_other_file_names_are_refused(text):
    with pytest.raises(BadWheelError, match=f"{text} is not named like a wheel"):
        WheelName.parse(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("A: 1\nTag: x-y-z\nB:  2 \ntag: p-q-r\n\n", f"A: 1\n{TAG_LINES}B:  2 \n\n"),
        ("A: 1\nTag: x-y-z", f"A: 1\n{TAG_LINES}"),
        ("A: 1\nB: 2", f"A: 1\nB: 2\n{TAG_LINES}"),
    ],
)
def test_with_tags_replaces_only_the_tag_lines(before, after, newline):
    assert with_tags(before.replace("\n", newline), TWO_TAGS) == after.replace("\n", newline)


def test_with_tags_leaves_the_same_tags_in_another_order_alone():
    text = "".join(reversed(TAG_LINES.splitlines(keepends=True)))
    assert with_tags(text, TWO_TAGS) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_with_requirements_touches_nothing_else(newline):
    template = (
        "Metadata-Version: 2.1\nName: pkg\nVersion: 1\nLicense: one\x0c\n Requires-Dist: quoted\n"
        "requires-dist:numpy\n  >=2\nRequires-Dist: {}\n{}Summary: é\n\nRequires-Dist: body\n"
    ).replace("\n", newline)
    seen = []

    def rewrite(requirement):
        seen.append(requirement)
        return requirement.replace("cudart", "cudart; extra == 'gpu'")

    text = with_requirements(template.format("cudart", ""), rewrite, "gpu")
    assert seen == ["numpy  >=2", "cudart"]
    assert text == template.format("cudart; extra == 'gpu'", f"Provides-Extra: gpu{newline}")


def test_an_extra_is_declared_once():
    text = "Name: pkg\nProvides-Extra: My_GPU\n"
    assert with_requirements(text, str, "my-gpu") == text


def test_an_extra_raises_a_metadata_version_that_has_none():
    text = "Metadata-Version: 1.2\nName: pkg\nVersion: 1"
    assert with_requirements(text, str, None) == text
    assert Metadata.from_email(with_requirements(text, str, "gpu")).provides_extra == ["gpu"]
