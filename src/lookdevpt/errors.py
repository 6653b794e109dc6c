"""The one exception that means "the request was wrong", as opposed to a fault of ours."""


class LookDevError(Exception):
    """Bad input or an unmet requirement. The message names the cause and is written for the user."""
