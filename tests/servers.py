"""The database servers that .ci/databases starts."""

import functools
import os
import uuid

import pytest
import sqlalchemy as sql

SERVERS = {"postgres": "ADVVAL_TEST_POSTGRES_URL", "mysql": "ADVVAL_TEST_MYSQL_URL"}


@functools.cache
def database_url(kind):
    """One for each test process."""
    if not (url := os.environ.get(SERVERS[kind])):
        if os.environ.get("CI"):
            pytest.fail(f"CI needs {SERVERS[kind]}")
        pytest.skip(f"set {SERVERS[kind]}, or run the tests under .ci/databases")
    name = f"advval_{uuid.uuid4().hex}"
    server = sql.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sql.NullPool)
    with server.connect() as connection:
        connection.execute(sql.text(f"CREATE DATABASE {name}"))
    return server.url.set(database=name).render_as_string(hide_password=False)
