"""Errors that are the user's to fix, so the command prints them without a traceback."""


class DriftlineError(Exception):
    """Something is wrong with the input, the settings or the surroundings; the message names it."""


class SettingsError(DriftlineError):
    """A setting is unknown or has a value that cannot work."""


class StateError(DriftlineError):
    """Stored state is cut short, corrupt or from a newer release."""


class BlockError(DriftlineError):
    """A message on one of Driftline's own topics is cut short, corrupt or from a newer release."""


class RecordError(DriftlineError):
    """A record cannot be used. `code` names the fault or the limit, for counting."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.code, str(self))
