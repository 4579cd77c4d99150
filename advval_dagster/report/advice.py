"""Advice about a setting, in the form that pastes where it is shown.

Messages write it as Python does: `ignore=['age']`, or `ignore=` with no value. They put a user's
column names and values in quotes, so whatever is quoted is left as it is.
"""

import ast
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from advval_dagster.settings import Acceptance, Settings

# A quote that follows a letter is an apostrophe, and opens nothing.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_SCALAR = rf"{_QUOTED}|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|True|False|None"
_COLLECTION = r"[\[({{](?:(?>{item})|[,: ])*[\])}}]"
_FLAT = rf"{_SCALAR}|{_COLLECTION.format(item=_SCALAR)}"
_LITERAL = rf"{_SCALAR}|{_COLLECTION.format(item=_FLAT)}"  # an entry of `accept` may be a mapping
# Standing apart as a word, unlike the `group=a` of a partitioned folder or a URL's query.
_ADVICE = r"(?<![^\s(])(?P<name>{names})=(?P<value>{literal})?(?=[.,;:)]*(?:\s|$))"
_NO_VALUE: Any = object()
# In a flag it parts the fields of an entry: `--accept flag=2027-03-01,frozen`.
FIELD_SEPARATOR = ","


class Advice(NamedTuple):
    name: str
    value: Any = _NO_VALUE

    @property
    def has_value(self) -> bool:
        return self.value is not _NO_VALUE


def advice_in(text: str) -> list[Advice]:
    return [advice for _, advice in _found(text, ())]


def for_shell(text: str, verbatim: Iterable[str] = ()) -> str:
    """`text` with its advice as flags. `verbatim` is a user's unquoted text, such as a path."""
    return _rewritten(text, as_flags, verbatim)


def for_yaml(text: str) -> str:
    """`text` with its advice as YAML's keys and values, for where there is room for one line."""
    return _rewritten(text, _as_yaml_entry, ())


def for_run_config(
    text: str, op: str, current: Mapping[str, Any], run_config: Mapping[str, Any]
) -> list[tuple[str, str]]:
    """Each line of `text`, and the whole run config that does as the line advises, or "".

    Args:
        text: Lines that may hold advice.
        op: The name of the gate's op.
        current: The settings in force. Advice that they already follow is only a mention.
        run_config: The run's own, as it was launched. The advice is merged into it, so that the
            YAML pastes over it. That YAML starts with `ops:`, and may have more top-level keys.
    """

    def inline(advice: Advice) -> str:
        return _as_yaml_entry(advice) if advice.has_value else f"ops.{op}.config.{advice.name}"

    lines = []
    for line in text.split("\n"):
        changes = {
            name: value
            for name, value in advice_in(line)
            if value is not _NO_VALUE
            and _changed(current.get(name), value) != _plain(current.get(name))
        }
        config = _yaml(_merged(run_config, op, changes), flow=False) if changes else ""
        lines.append((_rewritten(line, inline, ()), config))
    return lines


def as_flags(advice: Advice) -> str:
    flag, value = advice.name.replace("_", "-"), advice.value
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    if not advice.has_value or value is None:
        return f"--{flag}"
    if isinstance(value, dict):
        value = [f"{key}={_entry_word(item)}" for key, item in value.items()]
    words = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
    if any(word.startswith("-") for word in words):  # alone, it would be taken for a flag
        return " ".join(f"--{flag}={_shell_word(word)}" for word in words)
    return " ".join([f"--{flag}", *map(_shell_word, words)])


def _found(text: str, verbatim: Iterable[str]) -> Iterator[tuple[re.Match[str], Advice]]:
    advice = _ADVICE.format(names="|".join(Settings.model_fields), literal=_LITERAL)
    kept = [re.escape(piece) for piece in verbatim if "=" in piece or "'" in piece]
    for match in re.finditer("|".join([*kept, _QUOTED, advice]), text):
        if match["name"] is None:
            continue
        try:
            value = ast.literal_eval(match["value"]) if match["value"] else _NO_VALUE
        except (SyntaxError, ValueError):
            continue
        yield match, Advice(match["name"], value)


def _rewritten(text: str, form: Callable[[Advice], str], verbatim: Iterable[str]) -> str:
    for match, advice in reversed(list(_found(text, verbatim))):
        text = text[: match.start()] + form(advice) + text[match.end() :]
    return text


def _shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # A control character must not reach the terminal. Bash and zsh read these escapes.
    escaped = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}"
        for byte in word.encode(errors="surrogateescape")
    )
    return f"$'{''.join(escaped)}'"


def _entry_word(entry: Any) -> str:
    if not isinstance(entry, dict):
        return str(entry)
    return FIELD_SEPARATOR.join(
        str(entry[key]) for key in Acceptance.model_fields if entry.get(key)
    )


def _merged(run_config: Mapping[str, Any], op: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = section = {"ops": None} | _plain(run_config)
    for key in ("ops", op, "config"):
        section[key] = section.get(key) or {}  # YAML reads a key with nothing under it as null
        section = section[key]
    section |= {name: _changed(section.get(name), value) for name, value in changes.items()}
    return merged


def _changed(setting: Any, advised: Any) -> Any:
    """Advice about some columns of a mapping leaves the entries of the others as they are."""
    if isinstance(setting, Mapping) and isinstance(advised, Mapping):
        return _plain(setting) | _plain(advised)
    return _plain(advised)


def _plain(value: Any) -> Any:
    """A copy in JSON's own types. Run config that was given in Python may hold others."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if type(value) in (str, int, float, bool, type(None)) else format(value)


def _as_yaml_entry(advice: Advice) -> str:
    if not advice.has_value:
        return advice.name
    return _yaml({advice.name: _plain(advice.value)}, flow=True)[1:-1]


class _Dumper(yaml.SafeDumper):
    """Quotes all but plain words: the Launchpad reads YAML 1.2, where `1e3` is a number."""

    def represent_str(self, text: str) -> yaml.ScalarNode:
        style = None if text.isidentifier() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_list(self, items: Iterable[Any]) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def _yaml(value: Any, flow: bool) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        default_flow_style=flow,
        allow_unicode=True,
        sort_keys=False,
        width=float("inf"),
    ).rstrip("\n")
