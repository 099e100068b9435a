"""An S3 server on loopback that seems far away."""

import os
import queue
import re
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress


class Relay:
    """Delays each direction by half a round trip, and counts what comes back."""

    def __init__(self, server_port, round_trip):
        self.server_port = server_port
        self.delay = round_trip / 2
        self.requests = self.bytes = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            server = socket.create_connection(("127.0.0.1", self.server_port))
            for source, sink in ((client, server), (server, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                pieces = queue.SimpleQueue()
                threading.Thread(target=self.receive, args=(source, pieces, source is client), daemon=True).start()
                threading.Thread(target=self.send, args=(sink, pieces), daemon=True).start()

    def receive(self, source, pieces, is_client):
        with suppress(OSError):
            while piece := source.recv(1 << 18):
                self.requests += is_client and b" HTTP/1.1\r\n" in piece
                self.bytes += 0 if is_client else len(piece)
                pieces.put((time.monotonic() + self.delay, piece))
        pieces.put(None)

    @staticmethod
    def send(sink, pieces):
        with suppress(OSError):
            for due, piece in iter(pieces.get, None):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def distant_store(folder, round_trip):
    """Serves subfolders as buckets. Gives the relay, and an environment that leads there and nowhere else."""
    environment = {"PATH": os.environ["PATH"], "RCLONE_CONFIG": os.devnull, "AWS_EC2_METADATA_DISABLED": "true"}
    command = ["rclone", "serve", "s3", folder, "--addr=127.0.0.1:0", "--auth-key=bench,bench-secret", "--etag-hash="]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={**environment, "HOME": home}) as server,
    ):
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            relay = Relay(int(port), round_trip)
            yield (
                relay,
                {
                    **environment,
                    "HOME": home,
                    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.listener.getsockname()[1]}",
                    "AWS_ACCESS_KEY_ID": "bench",
                    "AWS_SECRET_ACCESS_KEY": "bench-secret",
                },
            )
        finally:
            server.terminate()
