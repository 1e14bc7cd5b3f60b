"""Errors whose message is meant for the user."""


class FdbError(ValueError):
    """Something that the user can put right. The message names the cause."""


class BadInput(FdbError):
    """A file or value that cannot be read as what it should be."""


class Unavailable(FdbError):
    """Data or a model that could not be fetched."""
