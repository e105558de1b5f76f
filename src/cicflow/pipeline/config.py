"""A config checked against the schema, with its defaults filled in."""

import copy
import difflib
import math
import re
from functools import reduce
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from cicflow.errors import InputError

Config = dict[str, Any]


def read_schema(path: Path) -> Config:
    """The workflow's schema, with the keys that each statistic declares in its own folder."""
    files = [path, *sorted(Path(__file__).parents[1].glob("statistics/*/schema.yaml"))]
    schema = reduce(_merged, (yaml.safe_load(file.read_bytes()) for file in files))
    # A sample may have bins of its own. What it leaves out is the run's, so there they have no defaults.
    shared = schema["properties"]["statistics"]
    own = {
        key: {k: v for k, v in part.items() if k != "default"} for key, part in shared["properties"].items()
    }
    schema["properties"]["samples"]["items"]["properties"]["statistics"] = shared | {"properties": own}
    return schema


def _merged(first: Config, second: Config) -> Config:
    return first | {key: _merged(first[key], part) if key in first else part for key, part in second.items()}


def validated(config: Config, schema_file: Path) -> Config:
    """A complete copy of ``config``, or an error that lists every mistake in it."""
    schema = read_schema(schema_file)
    complete = _completed(copy.deepcopy(config), schema, "")
    errors = jsonschema.Draft202012Validator(schema).iter_errors(complete)
    if problems := sorted(map(_explain, errors)):
        raise InputError("The config has mistakes:\n  " + "\n  ".join(problems))
    return complete


def check_unique_keys(path: Path) -> None:
    """Refuse a key that is given twice, of which YAML would keep only the last."""
    pending, visited = [yaml.compose(path.read_bytes())], set()
    while pending:
        node = pending.pop()
        if id(node) in visited:
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                if (name := str(key.value)) in lines:
                    raise InputError(
                        f"{path} gives `{name}` twice, on lines {lines[name]} and {key.start_mark.line + 1}; "
                        "join the two."
                    )
                lines[name] = key.start_mark.line + 1
                pending.append(value)


def _completed(value: Any, schema: Any, where: str) -> Any:
    if not isinstance(schema, dict):
        return value
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    if value is None and "null" not in types and "default" in schema:
        value = copy.deepcopy(schema["default"])
    if isinstance(value, dict):
        known = schema.get("properties", {})
        defaults = {key: copy.deepcopy(part["default"]) for key, part in known.items() if "default" in part}
        return {
            key: _completed(part, known.get(key, schema.get("additionalProperties")), f"{where}.{key}")
            for key, part in (defaults | value).items()
        }
    if isinstance(value, list | tuple):
        return [_completed(item, schema.get("items"), where) for item in value]
    return _typed(value, types, where)


def _typed(value: Any, types: list[str], where: str) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not {"number", "integer"} & set(types):
        return str(value) if is_number and "string" in types else value
    # YAML 1.1 reads 1e-4 and 1.0e11 as text.
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value.strip()):
        value = float(value)
    elif not is_number:
        return value
    if not math.isfinite(value):
        raise InputError(f"`{where.lstrip('.')}` is {value}; it must be a finite number.")
    # One type for each key, so that retyping 40 as 40.0 reruns nothing.
    return int(value) if "integer" in types and value == int(value) else float(value)


def _explain(error: jsonschema.ValidationError) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.path).lstrip(".")
    if error.validator == "pattern":
        return f"`{where}` is {error.instance!r}; it must be {error.schema['description']}."
    if error.validator != "additionalProperties":
        return f"`{where or 'config'}`: {error.message}."
    known = list(error.schema["properties"])
    hints = []
    for key in error.instance.keys() - set(known):
        close = difflib.get_close_matches(str(key), known, n=1)
        cure = f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(known)}."
        hints.append(f"`{f'{where}.{key}'.lstrip('.')}` is not a key; {cure}")
    return " ".join(sorted(hints))
