"""Every error that wheelkit reports to a user."""


class WheelkitError(Exception):
    """Base of all errors. `message` names the file and the cause; `fix` says what to do."""

    exit_code = 2
    rule = "error"
    # The member of the wheel that it is about, if one.
    file: str | None = None

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message} {self.fix}".strip()


class UsageError(WheelkitError):
    """An argument or the configuration is wrong."""

    rule = "usage"


class BadWheelError(WheelkitError):
    """The input cannot be read as a wheel."""

    rule = "unreadable-wheel"


class BadSdistError(WheelkitError):
    """The input cannot be read as a source distribution."""

    rule = "unreadable-sdist"


class BadBinaryError(WheelkitError):
    """A binary is truncated or contradicts itself."""

    rule = "damaged-binary"


class OutputError(WheelkitError):
    """The output or a scratch file cannot be written."""

    rule = "cannot-write"


class RefusedError(WheelkitError):
    """The input is sound, but the result might be wrong, so none is written."""

    exit_code = 1
    rule = "refused"


class BuildError(RefusedError):
    """A build backend, or the installer of its requirements, failed."""

    rule = "build-failed"
    # What it printed, unless that has been shown as it ran.
    output = ""


class VerificationError(RefusedError):
    """An independent reader does not find in a written binary what was planned."""

    rule = "verification-failed"

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix or "Report this to wheelkit's maintainers, with the wheel.")

    @classmethod
    def unless_equal(cls, what: str, found: object, planned: object) -> None:
        if found != planned:
            raise cls(f"{what} read back as {found!r}, not {planned!r}")
