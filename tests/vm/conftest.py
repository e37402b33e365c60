import pytest
from rig import Air, at_seat, sh


@pytest.fixture(scope="session", autouse=True)
def air():
    """A laptop with kfdad installed and three rooms learned, just as the README says."""
    air = Air()
    sh("useradd -m -G sudo owner; useradd -m guest; useradd -m remote; useradd -r -m greeter")
    print(sh("/opt/source/install.sh").stdout[-200:])
    for room in ("kitchen", "office", "bedroom"):
        air.carry_to(room)
        print(at_seat("owner", f"kfdad learn {room}").stdout)
    return air


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections.append(("journal", sh("journalctl -n 12 --no-hostname").stdout))
