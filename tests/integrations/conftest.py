import contextlib
import getpass
import itertools
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from fakes.processes import free_port, running, until


class Mosquitto:
    """A real broker on loopback, with TLS and a password."""

    def __init__(self, folder):
        self.folder, self.ca_file, self.password_file = folder, folder / "ca.pem", folder / "password"
        self.port = free_port()
        self.password_file.write_text("s3cret\n")
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\npassword_file {folder}/passwords\n"
            f"certfile {folder}/cert.pem\nkeyfile {folder}/key.pem\n"
        )
        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        # As mosquitto-tls(7) has it: the CA's certificate does not say what its key is for.
        for command in (
            f"openssl req -x509 {new_key} -keyout ca.key -out ca.pem -subj /CN=authority",
            f"openssl req {new_key} -keyout key.pem -out request -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
            "openssl x509 -req -in request -CA ca.pem -CAkey ca.key -copy_extensions copy -out cert.pem",
            "mosquitto_passwd -b -c passwords laptop s3cret",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        self.options = ["--host", "127.0.0.1", "--port", self.port, "--username", "laptop", "--name", "my laptop"]
        self.start()

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
        until(lambda: self._listening() or self.process.poll() is not None)
        if self.process.poll() is not None and Path("/etc/apparmor.d/mosquitto").exists():
            pytest.skip("AppArmor lets this mosquitto read a configuration only under /etc/mosquitto")
        assert self.process.poll() is None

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
