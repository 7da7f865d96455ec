"""Specs that have no file: typed as options, or read from standard input."""

from collections.abc import Sequence
from typing import IO, NamedTuple

from qnetc.core.spec import limits
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Entry, add_field
from qnetc.readers.files import decoded
from qnetc.readers.from_yaml import entries_from_yaml


class Typed(NamedTuple):
    """The entries of a spec, and its name unless they give one."""

    root: Entry
    name: str


def from_stream(stream: IO[bytes], name: str) -> Typed:
    label = "standard input"
    content = stream.read(limits.SPEC_CHARACTERS + 1)
    if len(content) > limits.SPEC_CHARACTERS:
        raise InputError(f"the spec passes the size limit of {limits.SPEC_CHARACTERS:,} bytes", Place(label))
    return Typed(entries_from_yaml(decoded(content), label), name)


def from_options(function: str, domains: Sequence[str], tolerance: str | None, name: str) -> Typed:
    ranges: dict[str, Entry] = {}
    place = Place("--domain")
    for text in domains:
        variable, _, span = text.partition("=")
        if len(ends := span.split(":")) != 2:
            raise InputError(f"cannot read {quoted(text)}", place, "write it as x=-4:4, once for each variable")
        add_field(ranges, _entry(variable.strip(), place), Entry([_entry(end, place) for end in ends], place))
    if not ranges:
        raise InputError("--function needs a domain", hint="add --domain x=-4:4, once for each variable")
    fields = {"function": _entry(function, Place("--function")), "domain": Entry(ranges, place)}
    if tolerance is not None:
        fields["tolerance"] = _tolerance(tolerance)
    return Typed(Entry(fields, Place("the command line")), name)


def _tolerance(text: str) -> Entry:
    """A number, a mapping as in a spec, or `abs=1e-6,rel=1e-6`."""
    pairs = "{" + text.replace("=", ": ") + "}" if "=" in text else text
    return entries_from_yaml(_entry(pairs, Place("--tolerance")).text("the tolerance"), "--tolerance")


def _entry(text: str, place: Place) -> Entry:
    try:
        text.encode()
    except UnicodeError:  # bytes that the locale could not decode
        raise InputError("the text holds a code that is no character", place) from None
    return Entry(text, place)
