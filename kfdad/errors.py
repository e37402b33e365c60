"""Errors that a user can act on. Anything else that is raised is a bug."""

from kfdad.reasons import Reason


class KfdadError(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""


class InputError(KfdadError):
    """A file, option or request is malformed or past a limit."""


class DoubtError(InputError):
    """The request looks like a slip. It is carried out if it comes again, confirmed."""


class DeniedError(KfdadError):
    """The caller may not do this."""


class DamageError(KfdadError):
    """Stored data is not as it was written."""


class NotRunningError(KfdadError):
    """The daemon cannot be reached."""


class NoAnswerError(NotRunningError, TimeoutError):
    """The daemon has said nothing in the time allowed."""


class RadioError(KfdadError):
    """Scanning is impossible just now. The message never names a network."""


class ReasonedError(KfdadError):
    """A failure that leaves a listener with no position, for a reason that programs can tell from others."""

    def __init__(self, reason: Reason, detail: object = "") -> None:
        super().__init__(reason.text(detail))
        self.reason, self.detail = reason, detail


class ScanError(ReasonedError, RadioError):
    pass


# The kinds that keep their identity on the way from the daemon to a client, each before those that it is a case of.
SENT_KINDS = (DeniedError, DoubtError, InputError, RadioError, KfdadError)
