import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
AWKWARD_NAMES = ["<script>alert(1)</script>", "$x^$", "[a](b)"]


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    visits = rng.poisson(20, rows)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.lognormal(8, 0.6, rows).round(2),
            "visits": visits,
            "spend": (visits * 12 + rng.normal(0, 5, rows)).round(2),
            "plan": rng.choice(["Basic", "Plus", "Pro"], rows),
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(rng.integers(0, 365, rows), unit="D"),
            "active": rng.random(rows) < 0.7,
            "churned": (rng.random(rows) < 0.3).astype(int),
        }
    )


def in_cents(frame):
    return frame.assign(income=frame["income"] * 100)


def named(result):
    return [culprit.column for culprit in result.culprits]


def fenced(page, language):
    """A page's blocks of code in this language."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(*command, cwd=ROOT, **env):
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | path | env,
        capture_output=True,
        text=True,
        timeout=400,
    )


@contextlib.contextmanager
def background(*command, cwd, log, **env):
    with open(log, "a") as file:
        process = subprocess.Popen(
            [BIN / command[0], *map(str, command[1:])],
            cwd=cwd,
            env=os.environ | env,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return answer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Inbox:
    """A local webhook that keeps what it is sent, and can go down."""

    def __init__(self):
        self.messages, self.port = [], free_port()
        self.url = f"json://127.0.0.1:{self.port}/s3cret-token"

    def start(self):
        messages = self.messages

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self, *_):
        self._server.shutdown()
        self._server.server_close()

    __enter__, __exit__ = start, stop

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


def deliveries(rows, seed, further=0.0):
    """Late ones are harder to tell, and minutes to guess, the `further` they go."""
    rng = np.random.default_rng(seed)
    distance, load = rng.normal(further, 1, rows), rng.normal(size=rows)
    noise = rng.normal(size=rows) * np.exp(distance / 2)
    return pd.DataFrame(
        {
            "distance": distance,
            "load": load,
            "depot": rng.choice(["north", "south", "east"], rows),
            "minutes": 60 + 8 * distance + 4 * load + 2 * noise,
        }
    )


def rarely_broken(frame):
    """A few rows of `customers` with a fault each, and for each row its broken column."""
    frame, faults = frame.copy(), pd.Series(None, frame.index, object)
    changes = {"income": (25, 4e7), "age": (22, -999), "plan": (7, "PRO")}
    for at, (column, (rows, value)) in enumerate(changes.items()):
        hit = frame.index[at + 3 :: len(frame) // rows][:rows]
        frame.loc[hit, column], faults[hit] = value, column
    return frame, faults
