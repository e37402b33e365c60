"""Why there is no position. Programs go by the code, and people read the text."""

from enum import StrEnum


class Reason(StrEnum):
    template: str

    def __new__(cls, code: str, template: str) -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_, reason.template = code, template
        return reason

    def text(self, detail: object = "") -> str:
        """It never names a network or a place."""
        return self.template.format(detail)

    NO_SURVEY = "no_survey", "no survey: start one with `kfdad learn ROOM`"
    UNTRAINED = "untrained", "no survey could be trained: `kfdad doctor` says why, and tries again"
    PAUSED = "paused", "paused: `kfdad resume` starts again"
    ASLEEP = "asleep", "no recent scan: the laptop is asleep"
    LATE = "late", "no recent scan: the radio or training is slow; try again"
    DENIED = "denied", "no permission: {}"
    TOO_MANY = "too_many", "too many connections: each user may have {} at once"
    BEHIND = "behind", "no recent scan: this program was held up, and skips what it missed"
    NOT_RUNNING = "not_running", "{}"

    RADIO_OFF = "radio_off", "radio off: switch Wi-Fi on"
    NO_ADAPTER = "no_adapter", "no Wi-Fi adapter{}"
    NO_DRIVER = "no_driver", "no Wi-Fi adapter: the kernel has no Wi-Fi driver loaded"
    UNSUITABLE = "unsuitable", "{}"
    SCAN_DENIED = "scan_denied", "no permission to scan: {}"
    NO_MANAGER = "no_manager", "no recent scan: NetworkManager is not running"
    BUSY = "busy", "no recent scan: another program keeps the radio busy"
    CONNECTING = "connecting", "no recent scan: the laptop keeps changing networks"
    ABORTED = "aborted", "no recent scan: the driver aborted it"
    SCAN_FAILED = "scan_failed", "no recent scan: {}"
    REPLAY_ENDED = "replay_ended", "no recent scan: the replayed log has ended"
