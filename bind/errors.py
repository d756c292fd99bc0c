"""The one error that is meant for the user's eyes."""


class InputError(ValueError):
    """Something that the user gave us cannot be used. The message is a plain sentence that says what and why."""
