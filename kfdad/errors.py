"""Errors that a user can act on. Anything else that is raised is a bug."""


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


class RadioError(KfdadError):
    """Scanning is impossible just now. The message never names a network."""


class ScanAbortedError(RadioError):
    """The driver needed the radio for something else, such as roaming. The next scan may well work."""


# The kinds that keep their identity on the way from the daemon to a client, each before those that it is a case of.
SENT_KINDS = (DeniedError, DoubtError, InputError, RadioError, KfdadError)
