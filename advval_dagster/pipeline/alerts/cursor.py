"""What the sensor remembers between ticks."""

import base64
import json
import uuid
import zlib
from typing import Literal

from pydantic import BaseModel, Field

from advval_dagster.errors import InputError
from advval_dagster.pipeline.alerts.delivery import Parcel
from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.migrations import from_format_1
from advval_dagster.pipeline.alerts.notices import Notice

FORMAT = 2
# On MySQL a tick, which holds the cursor as a string in JSON, is a TEXT of 65,535 bytes.
MAX_BYTES = 56_000


class Cursor(BaseModel):
    """Stored as JSON, deflated if it is large.

    Attributes:
        read_to: The storage id of the last run ending that was read.
        incident_prefix: Keeps this deployment's incidents apart from another's on a pager.
    """

    format: Literal[2] = 2
    read_to: int
    incident_prefix: str = Field(default_factory=lambda: f"advval-{uuid.uuid4().hex[:12]}")
    gates: dict[str, GateState] = {}
    held: list[Notice] = []
    outbox: list[Parcel] = []

    @classmethod
    def loads(cls, text: str) -> "Cursor":
        stored = json.loads(text)
        if "deflated" in stored:
            stored = json.loads(zlib.decompress(base64.b64decode(stored["deflated"])))
        if stored["format"] > FORMAT:
            raise InputError(
                f"The sensor's cursor is of format {stored['format']}, from a later release. "
                "Upgrade advval_dagster, or reset the cursor."
            )
        return cls.model_validate(from_format_1(stored) if stored["format"] == 1 else stored)

    def dumps(self) -> tuple[str, list[str]]:
        """Text that Dagster can store, and what had to be dropped to make it so."""
        self.gates = {
            name: state
            for name, state in self.gates.items()
            if state.incidents or state.to_backfill
        }
        dropped = []
        while len(json.dumps(text := self._text())) > MAX_BYTES:
            dropped.append(self._shed())
        return text, list(dict.fromkeys(dropped))

    def _text(self) -> str:
        text = self.model_dump_json()
        if len(json.dumps(text)) <= MAX_BYTES:
            return text
        deflated = base64.b64encode(zlib.compress(text.encode())).decode()
        return json.dumps({"format": FORMAT, "deflated": deflated})

    def _shed(self) -> str:
        """Drop the oldest quarter of the largest list, or in the end a gate's incidents."""
        lists: list[tuple[list, GateState | None, str]] = [
            (self.outbox, None, "the oldest undelivered alerts are given up"),
            (self.held, None, "the oldest alerts of backfills are given up"),
            *(
                (state.to_backfill, state, f"the oldest failed partitions of {name} are forgotten")
                for name, state in self.gates.items()
            ),
        ]
        largest, state, loss = max(lists, key=lambda entry: len(repr(entry[0])))
        sizes = {name: len(repr(one.incidents)) for name, one in self.gates.items()}
        if not largest or len(repr(largest)) < max(sizes.values(), default=0):
            del self.gates[name := max(sizes, key=sizes.__getitem__)]
            return f"The cursor is full: the trouble of {name} is forgotten, and may be told again."
        del largest[: len(largest) // 4 + 1]
        if state:
            state.more_to_backfill = True
        return f"The cursor is full: {loss}."
