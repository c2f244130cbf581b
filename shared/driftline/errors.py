"""Errors that are the user's to fix, so the command prints them without a traceback."""


class DriftlineError(Exception):
    """Something is wrong with the input, the settings or the surroundings; the message names it."""


class SettingsError(DriftlineError):
    """A setting is unknown or has a value that cannot work."""


class StateError(DriftlineError):
    """Stored state is cut short, corrupt or from a newer release."""
