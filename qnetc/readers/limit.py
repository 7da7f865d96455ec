"""The `limit` key."""

import re
from dataclasses import replace

from qnetc.core.spec import Limit, limits
from qnetc.core.spec.wording import quoted
from qnetc.readers.entries import Entry

_MOST_BYTES = 2**40
_UNITS = {"B": 1, "byte": 1, "bytes": 1, "kB": 1000, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_WITH_UNIT = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,15})?)\s*([A-Za-z]+)\s*")


def read_limit(entry: Entry) -> Limit:
    entry.mapping("limit", "a mapping such as {bytes: 400} or {degree: 3}")
    fields = entry.fields("limit", ("bytes", "degree"))
    if not fields:
        raise entry.error("the limit is empty", "give bytes or degree, or remove the key")
    return Limit(
        _bytes(fields["bytes"]) if "bytes" in fields else None,
        fields["degree"].count("the limit on the degree", limits.DEGREE) if "degree" in fields else None,
    )


def _bytes(entry: Entry) -> int:
    """`KB` and `k` may mean 1,000 or 1,024, and `kb` may mean bits, so they are refused."""
    if match := _WITH_UNIT.fullmatch(entry.text("the limit on bytes", "a number")):
        if match[2] not in _UNITS:
            hint = "write a number of bytes, or use kB (1,000), KiB (1,024), MB or MiB"
            raise entry.error(f"the unit {quoted(match[2])} is unknown or ambiguous", hint)
        entry = replace(entry, value=f"{match[1]}*{_UNITS[match[2]]}")
    return entry.count("the limit on bytes", _MOST_BYTES)
