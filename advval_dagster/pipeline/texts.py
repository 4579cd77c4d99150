"""Findings as Dagster shows them: with advice as run config, and users' text never as markup."""

import re

import dagster as dg

from advval_dagster.report.advice import for_run_config

MARKUP = re.compile(r"[\\<*~`&@$|#]|\][(:\[]|://|www\.|(?<![^\W_])_|_(?![^\W_])")


def for_step(context: dg.OpExecutionContext, text: str) -> str:
    """`text`, with the YAML to paste into the Launchpad under each line that gives advice."""
    lines = for_run_config(text, context.op.name, context.op_config, context.run.run_config)
    return "\n".join(part for line in lines for part in line if part)


def paragraphs(text: str) -> list[str]:
    """Each line, together with the indented lines after it: a block of YAML stays whole."""
    return re.split(r"[\r\n]+(?![ \r\n])", text)


def as_markdown(text: str) -> str:
    """YAML, and a line that could be taken for markup, are set as code."""
    return "\n\n".join(map(_paragraph, paragraphs(text)))


def _paragraph(text: str) -> str:
    ticks = 1 + max(map(len, re.findall("`+", text)), default=0)
    if len(text.splitlines()) > 1:
        fence = "`" * max(ticks, 3)
        return f"{fence}yaml\n{text}\n{fence}"
    return f"{'`' * ticks} {text} {'`' * ticks}" if MARKUP.search(text) else text
