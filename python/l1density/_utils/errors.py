"""Exception types that several packages raise or catch."""


class InvalidCandidateError(ValueError):
    """A candidate has a supported type but is not a valid distribution, so selection skips it."""
