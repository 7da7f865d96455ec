"""Tells apart the lines above a table's numbers: names, units, and what looks like data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from qnetc.core.notes import note
from qnetc.core.spec.wording import listed, quoted
from qnetc.readers.tables.text_cells import CellRows, cell_number

LIKE_A_NUMBER = re.compile(r"[-+−(]?\.?[0-9]")
_MARKED_NUMBER = re.compile(r"[<>≤≥~≈±=*'(\s]*[-+−–—]?\s*[$€£¥]?[.,]?[0-9][-+0-9.,eE\s]*[%)*]?")
_SYMBOL = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|l|L|A|V|W|J|N|K|Pa|Hz|Ω|[oO]hms?|Nm|Wh|Ah|VA|eV|mol|bar|rad|cal)|[pnuµμm][FHTSM]"
    r"|[°º] ?[CFK]?|deg ?[CFK]?|degrees?|C|Å|%|‰|1|-+|–|—|rpm|RPM|min|sec|h|hr|days?|years?|dB[Am]?|ppm|psi[ag]?|atm"
    r"|[tT]orr|mmHg|in|ft|lb[fms]?|mph|kts?|hp|gpm|cfm|cP|cSt|AU|USD|EUR|[$€£]|none|met(?:er|re)s|seconds|volts)"
    r"(?:\^?-?[1-4]|⁻?[¹²³])?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|(?:(?:in )?{_SYMBOL}(?:[ /*·.(-]{{1,3}}{_SYMBOL}\)?){{0,5}})?")


def clean_name(cell: str) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in cell).split())


def find_names(names: Iterable[str], header: Sequence[str]) -> list[list[int]]:
    """The columns that have each name. Letter case counts only where it tells them apart."""
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(header):
        if name:
            columns.setdefault(name.casefold(), []).append(column)
    found = [(name, columns.get(name.casefold(), [])) for name in map(clean_name, names)]
    return [[column for column in alike if header[column] == name] or alike for name, alike in found]


def like_data(cell: str) -> bool:
    """A number, perhaps with a mark such as in <0."""
    return cell_number(cell) is not None or bool(_MARKED_NUMBER.fullmatch(cell[:100]))


def holds_units(cells: Sequence[str]) -> bool:
    units = all(_UNIT.fullmatch(cell) for cell in cells)
    return units and any(cell and not like_data(cell) for cell in cells)


def _runs(lines: Sequence[int]) -> Iterator[str]:
    for _, group in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]):
        run = [str(line) for _, line in group]
        yield from run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]


def note_skipped(rows: CellRows, lines: Sequence[tuple[int, list[str] | str]], what: str) -> None:
    if lines:
        raw = lines[0][1]
        first = quoted(raw.strip() if isinstance(raw, str) else " | ".join(raw))
        which = f"line{'s' * (len(lines) > 1)} {listed(_runs([line for line, _ in lines]))}"
        note(f"{rows.file}: skipped {which}, {what}: {first}{', ...' * (len(lines) > 1)}")
