"""A spec whose function is a Python callable: as it is given, and as it is stored, with a stand-in in its place."""

from typing import Any

from qnetc.core.spec import limits
from qnetc.core.spec.wording import quoted
from qnetc.readers.entries import Data, Entry
from qnetc.readers.stored_stand_in import unpack_stand_in


def with_callable_key(fields: dict[str, Entry]) -> dict[str, Entry]:
    """A function that holds a callable goes by the key `callable`, under which its stand-in will be stored."""
    if "function" not in fields or not any(isinstance(part.value, Data) for part in _parts(fields["function"])):
        return fields
    return {"callable" if key == "function" else key: entry for key, entry in fields.items()}


def _parts(entry: Entry) -> list[Entry]:
    return list(entry.value.values()) if isinstance(entry.value, dict) else [entry]


def callable_target(fields: dict[str, Entry], variables: int, settings: dict[str, Any]) -> dict[str, Any]:
    """A lone callable has no outputs until it is called."""
    entry = fields["callable"]
    if settings.get("norm") == "l1":
        raise fields["norm"].error("norm: l1 does not apply to a callable", "use norm: max")
    if isinstance(entry.value, Data) and callable(entry.value.content):
        return {"outputs": (), "callables": (entry.value.content,)}
    if not isinstance(entry.value, dict):
        if variables > limits.CALLABLE_VARIABLES:
            raise fields["domain"].error(f"a stand-in has up to {limits.CALLABLE_VARIABLES} variables, not {variables}")
        stand_in = unpack_stand_in(entry, variables, "float64" if settings["dtype"] == "float64" else "float32")
        return {"outputs": stand_in.outputs, "stand_in": stand_in}
    callables = []
    for name, part in entry.value.items():
        if not name.strip() or not name.isprintable():
            raise part.key_error("an output's name should be one line of printable text")
        if not isinstance(part.value, Data):
            raise part.error(f"the output {quoted(name)} is no callable, but another is", "make every output one")
        callables.append(part.value.content)
    return {"outputs": tuple(entry.value), "callables": tuple(callables)}
