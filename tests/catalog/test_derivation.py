"""The script that derives function tables, on headers written here."""

import pytest

from scripts.derive_catalog import DerivationError
from scripts.derive_catalog.api import Api
from scripts.derive_catalog.headers import parse
from scripts.derive_catalog.rules import Rules
from scripts.derive_catalog.table import derive_table
from wheelkit.catalog import load_catalog
from wheelkit.proxy.failure import Failure, Write, Zeros

ENTRY = {"files": "libacme.so", "title": "Acme", "symbols": "acme*"}
RULES = Rules(errors={"acmeStatus": "ACME_ABSENT"}, default=["acme"])
TYPES = """
typedef enum { ACME_OK, ACME_ABSENT = 4 + 5 } acmeStatus;
typedef acmeStatus acmeResult;
typedef struct { int fields[6]; } acmeBig;
typedef struct { double x, y; } acmePair;
"""


def derive(folder, declarations):
    (folder / "acme.h").write_text(f'{TYPES}extern "C" {{ {declarations} }}')
    library = load_catalog({"acme": ENTRY}).named("acme")
    found = parse(
        ["acme.h"], folders=[folder], defines=[], constants=RULES.constants, wanted=library.owns
    )
    api = Api(found.functions, variables=set(found.variables), constants=found.constants)
    return load_catalog({"acme": ENTRY | derive_table(library, RULES, api)}).named("acme")


def test_the_return_type_decides(tmp_path):
    library = derive(
        tmp_path,
        """
        acmeResult acmeRun(int *on_the_device);
        acmeStatus acmeGetVersion(void *handle, int *major, size_t *build);
        acmeStatus acmeGetErrorName(acmeStatus status, const char **name);
        const char *acmeDescribe(acmeStatus status);
        void *acmeAllocate(size_t size);
        const acmeBig *acmeInfo(void);
        acmeBig acmeDefaults(void);
        acmePair acmeDot(void);
        inline float acmeHelper(void) { return 1; }
        extern const int acmeLimit;
        """,
    )
    expected = {
        "acmeRun": Failure(9),
        "acmeGetVersion": Failure(9, (Write(1, 0), Write(2, 0, None))),
        "acmeGetErrorName": Failure(0, (Write(1, "Acme could not be loaded", None),)),
        "acmeDescribe": Failure("Acme could not be loaded"),
        "acmeAllocate": Failure(0),
        "acmeInfo": Failure(Zeros(24)),
        "acmeDefaults": Failure(Zeros(24, by_value=True)),
        "acmeDot": None,
        "acmeLimit": None,
    }
    assert {symbol: library.failure(symbol) for symbol in expected} == expected
    assert library.is_variable("acmeLimit")
    assert "acmeRun" not in library.functions.failures.values


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("int acmeRank(void);", "no rule gives a failure value to int acmeRank"),
        ("acmeStatus acmeGetVersion(float scale, int *out);", "cannot find the out-parameter"),
        ("acmeUnknown acmeRun(void);", "unknown type name"),
    ],
)
def test_the_script_does_not_guess(tmp_path, declaration, message):
    with pytest.raises(DerivationError, match=message):
        derive(tmp_path, declaration)
