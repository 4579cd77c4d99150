"""Findings as Dagster shows them: with advice as run config, and users' text never as markup."""

import re
from collections.abc import Mapping
from typing import Any

import dagster as dg

from advval_dagster.report.advice import for_run_config
from advval_dagster.settings import Settings

MARKUP = re.compile(r"[\\<*~`&@$|#]|\][(:\[]|://|www\.|(?<![^\W_])_|_(?![^\W_])")
SECTIONS = "execution|inputs|loggers|resources"  # what run config may have after `ops`
SECRET_NAME = re.compile(
    r"passw|passphrase|pwd|secret|token|credential|auth|webhook|dsn|conn\w*str"
    r"|(?:api|access|account|private|license)[-_]?key|^key$",
    re.IGNORECASE,
)
SECRET_TEXT = re.compile(r"://[^/\s]*@|://\S*[?;]\S*=|(?:password|pwd)\s*=|PRIVATE KEY", re.I)
HIDDEN = "hidden: copy it from this run's config"


def for_step(context: dg.OpExecutionContext, text: str, settings: Settings) -> str:
    """`text`, with the YAML to paste over the run's config under each line that gives advice."""
    return _with_config(context, text, settings, _without_secrets(context.run.run_config))


def for_chat(context: dg.OpExecutionContext, text: str, settings: Settings) -> str:
    """As `for_step`, with only the gate's part of the run's config."""
    return _with_config(context, text, settings, {})


def _with_config(
    context: dg.OpExecutionContext, text: str, settings: Settings, config: dict[str, Any]
) -> str:
    op = context.op.name
    ops: Any = context.run.run_config.get("ops") or {}
    if op in ops:  # it holds no secret, though a column may be named like one
        config.setdefault("ops", {})[op] = ops[op]
    # A value that was refused is not in `settings`, and the error that quotes it is no advice.
    current = settings.model_dump(mode="json")
    for name, value in ((ops.get(op) or {}).get("config") or {}).items():
        current[name] = current[name] | value if isinstance(value, dict) else value
    lines = for_run_config(text, op, current, config)
    return "\n".join(part for line in lines for part in line if part)


def _without_secrets(value: Any, name: str = "") -> Any:
    """A step's error is often sent on to chat. `{env: NAME}` holds no secret, and stays."""
    if isinstance(value, Mapping):
        return {key: _without_secrets(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(item, name) for item in value]
    is_secret = isinstance(value, str) and (SECRET_NAME.search(name) or SECRET_TEXT.search(value))
    return HIDDEN if is_secret else value


def paragraphs(text: str) -> list[str]:
    """Each line, together with the indented lines after it: a block of YAML stays whole."""
    return re.split(rf"[\r\n]+(?![ \r\n]|(?:{SECTIONS}):)", text)


def as_markdown(text: str) -> str:
    """YAML, and a line that could be taken for markup, are set as code."""
    return "\n\n".join(map(_paragraph, paragraphs(text)))


def _paragraph(text: str) -> str:
    ticks = 1 + max(map(len, re.findall("`+", text)), default=0)
    if len(text.splitlines()) > 1:
        fence = "`" * max(ticks, 3)
        return f"{fence}yaml\n{text}\n{fence}"
    return f"{'`' * ticks} {text} {'`' * ticks}" if MARKUP.search(text) else text
