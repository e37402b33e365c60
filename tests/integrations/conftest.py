import contextlib
import getpass
import itertools
import shutil
import socket
import subprocess

import pytest

from tests.support import running, until


class Mosquitto:
    """A real broker on loopback, with TLS and a password."""

    def __init__(self, folder):
        self.folder, self.ca_file, self.password_file = folder, folder / "cert.pem", folder / "password"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.password_file.write_text("s3cret\n")
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\npassword_file {folder}/passwords\n"
            f"certfile {self.ca_file}\nkeyfile {folder}/key.pem\n"
        )
        for command in (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
            " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
            "mosquitto_passwd -b -c passwords laptop s3cret",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        self.options = ["--host", "127.0.0.1", "--port", self.port, "--username", "laptop", "--name", "my laptop"]
        self.start()

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
        until(self._listening)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listening(self):
        with socket.socket() as sock:
            return not sock.connect_ex(("127.0.0.1", self.port))

    def client(self, program, *arguments):
        login = ["-h", "127.0.0.1", "-p", self.port, "--cafile", self.ca_file, "-u", "laptop", "-P", "s3cret"]
        return running(program, *login, *arguments, stdout=subprocess.PIPE, text=True)

    @contextlib.contextmanager
    def listening(self):
        """Gives a function that waits for the next message on a topic with this ending, and this payload if any."""
        with self.client("mosquitto_pub", "-t", "subscribed", "-m", "yes", "--retain") as publisher:
            publisher.wait()
        with self.client("mosquitto_sub", "-t", "#", "-F", "%t %x", "-W", 60) as subscriber:
            early = list(itertools.takewhile(lambda line: not line.startswith("subscribed "), subscriber.stdout))
            lines = itertools.chain(early, subscriber.stdout)

            def wait_for(ending, wanted=None):
                for line in lines:
                    topic, _, payload = line.strip().partition(" ")
                    if topic.endswith(ending) and wanted in (None, text := bytes.fromhex(payload).decode()):
                        return topic, text
                pytest.fail(f"no {wanted} on {ending}")

            yield wait_for


@pytest.fixture
def broker(folder):
    broker = Mosquitto(folder)
    yield broker
    broker.stop()
