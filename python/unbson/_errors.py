"""The exceptions. The native module raises them by their names."""

from pathlib import Path


class Error(Exception):
    """Why a call failed. Of the attributes, which say where, those that are not known are None."""

    def __init__(
        self,
        message: str,
        *,
        file: Path | None = None,
        offset: int | None = None,
        line: int | None = None,
        collection: str | None = None,
        document: int | None = None,
        field: str | None = None,
    ) -> None:
        super().__init__(message)
        self.file = file
        self.offset = offset
        self.line = line
        self.collection = collection
        self.document = document
        self.field = field

    def __str__(self) -> str:
        # KeyError would put it in quotes.
        return str(self.args[0])


class UsageError(Error, ValueError):
    """The options cannot work."""


class UnknownNameError(UsageError, KeyError):
    """No table or collection has the name, or several have."""


class InputError(Error):
    """The input is damaged, incomplete, or no backup."""


class ConflictError(Error):
    """The data contradicts the mapping or an option."""
