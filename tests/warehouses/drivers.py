"""Stand-ins for cloud warehouses' drivers, which record each login and statement.

They stand under Ibis' real backends. Like a role that may only read, they refuse all else.
"""

import re
import sys
from types import ModuleType

import duckdb
import sqlglot

READS = re.compile(r"\s*(SELECT|WITH|DESC|ALTER SESSION SET|SET TIME ZONE)", re.IGNORECASE)
SNOWFLAKE_TYPES = {"BIGINT": "NUMBER(38,0)", "DOUBLE": "FLOAT", "TIMESTAMP_NS": "TIMESTAMP_NTZ(9)"}


class RefusalError(Exception):
    sqlstate = "42501"


class Driver:
    """`answer` gives a statement's rows, as an Arrow table."""

    def __init__(self, answer):
        self.answer, self.logins, self.statements, self.open = answer, [], [], 0

    @property
    def writes(self):
        return [statement for statement in self.statements if not READS.match(statement)]

    def install(self, monkeypatch, name):
        package, module = ModuleType(name.partition(".")[0]), ModuleType(name)
        setattr(package, name.partition(".")[2], module)
        module.connect = self.connect
        module.errors = module.exc = module
        module.ProgrammingError = module.ServerOperationError = RefusalError
        monkeypatch.setitem(sys.modules, package.__name__, package)
        monkeypatch.setitem(sys.modules, name, module)
        # Ibis' backend keeps the driver that it found when it was first imported.
        if backend := sys.modules.get(f"ibis.backends.{package.__name__}"):
            monkeypatch.setattr(backend, package.__name__, package, raising=False)
        return self

    def connect(self, **login):
        self.logins.append(login)
        self.open += 1
        return Connection(self, login.get("database"))


class Connection:
    def __init__(self, driver, database):
        self.driver, self.database = driver, database

    def cursor(self):
        return Cursor(self.driver)

    def close(self):
        self.driver.open -= 1


class Cursor:
    def __init__(self, driver):
        self.driver, self.cells = driver, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.cells = None

    def execute(self, statement):
        self.driver.statements.append(statement)
        if not READS.match(statement):
            raise RefusalError("This role may only read.")
        self.cells = self.driver.answer(statement)
        return self

    def fetchall_arrow(self):
        return self.cells

    fetch_arrow_all = fetchall_arrow

    def fetchall(self):
        return [tuple(row.values()) for row in self.cells.to_pylist()]


def snowflake_in_duckdb(**frames):
    """Answers Snowflake's SQL about these tables."""
    database = duckdb.connect()
    database.execute("SET timezone = 'UTC'")
    for name, frame in frames.items():
        database.from_df(frame).create(name)

    def answer(statement):
        if statement.startswith("ALTER SESSION"):
            return None
        query = sqlglot.transpile(statement, "snowflake", "duckdb")[0]
        found = database.sql(query)
        if not statement.startswith("DESC"):
            return found.to_arrow_table()
        columns = found.df()[["column_name", "column_type"]].replace(SNOWFLAKE_TYPES)
        return database.from_df(columns.assign(kind="COLUMN", nullable="Y")).to_arrow_table()

    return answer
