"""When the engine scans, and what it says when it cannot."""

import math

import pytest

from fakes.building import Laptop, flat
from fakes.surveyed import FLAT
from kfdad.engine import messages as m
from kfdad.engine.policy import HOLD_S, Replayed
from kfdad.errors import ScanError
from kfdad.reasons import Reason
from kfdad.records import Reading
from tests.engine.script import Script

ROUTER = FLAT.aps[2].bssid


@pytest.fixture
def script():
    return Script().send(m.ListenerCame(0))


@pytest.fixture
def resting():
    """Connected, and long at rest."""
    script = Script()
    script.link = Reading(ROUTER, -50)
    script.send(m.ListenerCame(0))
    for _ in range(15):
        script.scan(took_s=0.2)
    return script


def test_with_no_listener_it_asks_for_nothing_and_never_wakes(script):
    script.scan()
    script.send(m.Left(0))
    assert (script.wake_s, script.scanning) == (math.inf, None) and m.Attend(False) in script.actions


def test_once_located_it_scans_a_few_channels_and_sweeps_when_lost(script):
    assert script.scan() is None and len(script.scan()) < 12
    script.laptop = Laptop(flat(9))
    while script.told()[-1].state == "located":
        channels_mhz = script.scan()
    assert channels_mhz is None


def test_a_first_answer_comes_from_the_channels_that_the_connected_network_makes_telling():
    script = Script()
    script.link = Reading(ROUTER, -50)
    assert len(script.send(m.ListenerCame(0)).scan()) < 12 and script.told()[0].room == "office"


def test_and_from_a_sweep_if_those_do_not_settle_it_or_the_network_is_unknown():
    for link, expected in ((ROUTER, [True, False]), ("02:99:00:00:00:01", [False])):
        script = Script()
        script.link, script.laptop = Reading(link, -50), Laptop(flat(9))
        script.send(m.ListenerCame(0))
        assert [bool(script.scan()) for _ in expected] == expected
        assert [fix.state for fix in script.told()] == ["unknown"]


def test_a_fresh_fix_is_given_without_a_scan_and_an_old_one_never(script):
    script.scan()
    script.send(m.Left(0)).wait(3).send(m.ListenerCame(1)).send(m.Left(1))
    script.wait(3).send(m.ListenerCame(2))
    assert (len(script.told(1)), len(script.told(2))) == (1, 0) and script.scanning


def test_calm_stretches_the_interval_and_a_change_of_level_brings_a_short_scan_forward(resting):
    assert resting.until_scan() > 30
    resting.scan(took_s=0.2)
    resting.wait(5)
    resting.link, resting.room = Reading(ROUTER, -62), "kitchen"
    assert resting.until_scan() <= 2 and len(resting.scanning.channels_mhz) <= 2


def test_a_restless_level_cannot_keep_the_radio_busy(resting):
    began_s, scans = resting.now_s, 0
    while resting.now_s < began_s + 3600:
        resting.link = Reading(f"{ROUTER[:-1]}{int(resting.now_s) % 2}", -50)
        if resting.wait(1).scanning:
            resting.scan(took_s=1)
            scans += 1
    assert scans < 140


@pytest.mark.parametrize("event", [m.LinkChanged(), m.SleepSet(False)], ids=["roam", "resume"])
def test_scans_are_held_while_the_laptop_connects_and_the_supplicants_is_overheard(resting, event):
    resting.send(event).send(m.ListenerCame(1)).wait(2)
    told = len(resting.told())
    resting.send(m.Overheard(resting.heard()))
    assert len(resting.told()) == told + 1 and resting.until_scan() >= HOLD_S - 2


def test_a_link_that_keeps_changing_holds_scans_only_so_long(resting):
    for _ in range(16):
        resting.send(m.LinkChanged()).wait(1)
    assert resting.scanning


def test_a_driver_that_sweeps_whatever_it_is_asked_for_is_asked_for_sweeps(resting):
    assert [bool(resting.scan(took_s=3)) for _ in range(2)] == [True, False]


def test_it_rests_as_long_as_a_scan_took_and_half_a_second_in_a_recording(script):
    script.scan(took_s=9)
    assert script.until_scan() == 9
    script.wait(1).send(m.RecorderCame(1)).scan(took_s=3)
    assert script.recorded() == []  # that one had begun before
    assert [(script.until_scan(), script.scan(took_s=3)) for _ in range(2)] == [(0.5, None)] * 2
    assert len(script.recorded()) == 2


@pytest.mark.parametrize("reason", [Reason.BUSY, Reason.ABORTED])
def test_a_passing_failure_is_retried_each_second_without_a_word_and_ends_no_recording(script, reason):
    script.send(m.RecorderCame(1))
    for _ in range(2):
        script.scan(ScanError(reason), took_s=0)
        assert script.until_scan() == 1
    script.scan()
    assert [fix.state for fix in script.told()] == ["located"] and len(script.recorded()) == 1


def test_a_program_that_scans_without_pause_does_not_starve_it(script):
    script.scan(ScanError(Reason.BUSY), took_s=0)
    assert script.send(m.Overheard(script.heard())).told()[0].room == "office"


def test_a_lasting_failure_is_said_and_logged_once_backs_off_and_recovers(script):
    delays_s = []
    for _ in range(7):
        script.scan(ScanError(Reason.RADIO_OFF), took_s=0)
        delays_s.append(script.until_scan())
    script.scan()
    assert delays_s == [1, 2, 4, 8, 16, 30, 30] and [fix.code for fix in script.told()] == [Reason.RADIO_OFF, None]
    assert [each.text for each in script.actions if isinstance(each, m.LogProblem)] == [Reason.RADIO_OFF.text(), None]


def test_a_hung_scan_bounds_a_newcomers_wait(script):
    assert not script.wait(22).told() and script.wait(2).told()[0].code is Reason.LATE


@pytest.mark.parametrize("with_logind", [False, True])
def test_a_scan_that_spans_a_suspend_is_not_believed(script, with_logind):
    script.scan()
    script.until_scan()
    before = script.heard()
    if with_logind:
        script.send(m.SleepSet(True))
    script.suspend(3)
    assert script.engine.fresh_fix(script.now()) is None
    script.laptop, told = Laptop(flat(9)), len(script.told())
    script.scan(before), script.scan()
    assert [fix.state for fix in script.told()[told:]] == ["unknown"]


def test_a_pause_ends_by_itself_even_across_a_suspend(script):
    script.scan()
    script.send(m.PauseSet(script.now().unix_s + 7200)).wait(3600)
    assert not script.scanning and script.told()[-1].code is Reason.PAUSED
    script.suspend(3600)
    assert not script.send(m.Tick()).engine.status().paused


def test_a_replay_answers_every_scan_at_once_and_reads_no_level():
    script = Script(Replayed()).send(m.ListenerCame(0))
    for script.room in ["office", "kitchen", "office", "bedroom"] * 3:
        assert (script.until_scan(), script.scan()) == (0, None)
    assert len(script.told()) == 12 and m.ReadLevel() not in script.actions
