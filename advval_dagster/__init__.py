from advval_dagster.errors import InputError
from advval_dagster.settings import Settings
from advval_dagster.tables.frames import Table
from advval_dagster.engine.validation import compare


def validate(a, b, **k):
    return compare(Table(a, "train"), Table(b, "test"), Settings().updated(**k))
