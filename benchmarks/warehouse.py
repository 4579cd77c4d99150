"""Two tables of 10 million rows in PostgreSQL: what the server sends, and what the client holds.

It needs the server that `make bench ONLY=warehouse` starts.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter, deque
from contextlib import suppress

import psycopg
import sqlalchemy as sa
from common import seconds, show

ROWS, DAYS = 10_000_000, 200
ORDERS = """
    CREATE UNLOGGED TABLE {name} AS
    SELECT n AS order_id, date '2024-01-01' + n / {rows_a_day} AS day,
        round(exp(8 + random())::numeric, 2) * {scale} AS income, (18 + random() * 60)::int AS age,
        random() AS score, (ARRAY['basic', 'plus', 'pro'])[1 + (random() * 2)::int] AS plan,
        random() < 0.7 AS active, (random() < 0.3)::int AS churned
    FROM generate_series({first}, {first} + {rows} - 1) n
"""
CASES = [
    ("10 million against 10 million", "later", {"ignore": ["day"]}),
    ("the same, with `time_column`", "later", {"time_column": "day"}),
    ("10 million against one day in cents", "cents", {"time_column": "day"}),
]
# A process of its own, whose peak memory is the gate's alone.
CLIENT = """
import json, resource, sys
from advval_dagster import validate
result = validate(sys.argv[1], sys.argv[2], target="churned", **json.loads(sys.argv[3]))
blamed = " ".join(culprit.column for culprit in result.culprits)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([f"{result.verdict} {blamed}", peak]))
"""
DATA_ROW = b"D"  # the protocol's message for one row


class CountingProxy:
    """Counts what the server sends, message by message."""

    def __init__(self, server):
        self.sent, self._server = Counter(), server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(self._server)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for relay in (self._ask, self._answer):
                threading.Thread(target=relay, args=(client, server), daemon=True).start()

    def _ask(self, client, server):
        with suppress(OSError):
            while data := client.recv(2**16):
                server.sendall(data)

    def _answer(self, client, server):
        with suppress(OSError), server.makefile("rb") as stream:
            while head := stream.read(5):
                message = head + stream.read(int.from_bytes(head[1:]) - 4)
                self.sent.update(rows=head[:1] == DATA_ROW, bytes=len(message))
                client.sendall(message)


def aggregate(connection, table):
    columns = ("order_id", "day", "income", "age", "score", "plan", "active::int", "churned")
    connection.execute(f"SELECT {', '.join(f'max({name})' for name in columns)} FROM {table}")


def send(connection, table):
    with connection.cursor().copy(f"COPY {table} TO STDOUT (FORMAT BINARY)") as rows:
        deque(rows, maxlen=0)


def measure(url):
    tables = [("past", 0, ROWS, 1), ("later", ROWS, ROWS, 1), ("cents", ROWS, ROWS // DAYS, 100)]
    with psycopg.connect(url.render_as_string(False)) as connection:
        connection.execute("SELECT setseed(0)")
        for name, first, rows, scale in tables:
            options = {"first": first, "rows": rows, "scale": scale, "rows_a_day": ROWS // DAYS}
            connection.execute(ORDERS.format(name=name, **options))
        connection.execute("ANALYZE")
        for title, read in (("aggregate every cell", aggregate), ("send every cell", send)):
            taken = seconds(
                lambda read=read: [read(connection, name) for name in ("past", "later")], 1
            )
            yield [f"a bare scan of both, to {title}", "", "", "", "", f"{taken:.1f}"]
    proxy = CountingProxy((url.host, url.port))
    in_clear = {"sslmode": "disable", "gssencmode": "disable"}
    through = url.set(host="127.0.0.1", port=proxy.port, query=in_clear).render_as_string(False)
    for title, test, settings in CASES:
        proxy.sent.clear()
        start = time.perf_counter()
        splits = f"{through}#past", f"{through}#{test}"
        answer = subprocess.check_output(
            [sys.executable, "-c", CLIENT, *splits, json.dumps(settings)]
        )
        verdict, kilobytes = json.loads(answer)
        yield [
            *(
                title,
                verdict.strip(),
                f"{proxy.sent['rows']:,}",
                f"{proxy.sent['bytes'] / 1e6:.1f}",
            ),
            *(f"{kilobytes * 1024 / 1e6:.0f}", f"{time.perf_counter() - start:.0f}"),
        ]


if __name__ == "__main__":
    if "ADVVAL_TEST_POSTGRES_URL" not in os.environ:
        sys.exit(__doc__)
    server = sa.make_url(os.environ["ADVVAL_TEST_POSTGRES_URL"]).set(drivername="postgresql")
    database = f"advval_{uuid.uuid4().hex}"
    with psycopg.connect(server.render_as_string(False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {database}")
        try:
            header = ["Tables", "Verdict", "Rows sent", "MB sent", "Client's peak MB", "Seconds"]
            show("PostgreSQL", header, list(measure(server.set(database=database))))
        finally:
            admin.execute(f"DROP DATABASE {database} WITH (FORCE)")
