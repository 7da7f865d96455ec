"""Tells apart the lines above a table's numbers: names, units, and what looks like data."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from qnetc.core.notes import note, warn
from qnetc.core.spec.wording import listed, quoted
from qnetc.readers.tables.text_cells import CellRows, cell_number

LIKE_A_NUMBER = re.compile(r"[-+−(]?\.?[0-9]")
_STARTS_LIKE_DATA = re.compile(rf"{LIKE_A_NUMBER.pattern}|=[^=]")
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


def like_data(cell: str) -> bool:
    """A number, perhaps with a mark such as in <0."""
    return cell_number(cell) is not None or bool(_MARKED_NUMBER.fullmatch(cell[:100]))


def holds_units(cells: Sequence[str]) -> bool:
    units = all(_UNIT.fullmatch(cell) for cell in cells)
    return units and any(cell and not like_data(cell) for cell in cells)


def is_record(cells: Sequence[str]) -> bool:
    """Whether these are values with a label or two, as in `C6 18 70 0.012 Estes`, however spaces group them."""
    numbers = [like_data(word) for cell in cells[:200] for word in cell.split()]
    return 2 * sum(numbers) >= len(numbers) and any(map(all, pairwise(numbers)))


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """As in `lines 2, 5-9`."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listed(_runs(numbers))}"


def _runs(lines: Sequence[int]) -> Iterator[str]:
    for _, group in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]):
        run = [str(line) for _, line in group]
        yield from run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]


def note_skipped(rows: CellRows, lines: Sequence[tuple[int, list[str] | str]], what: str) -> None:
    """It is a warning if a line may hold data: a cell that starts like a number, or a formula."""
    if lines:
        raw = lines[0][1]
        first = quoted(raw.strip() if isinstance(raw, str) else " | ".join(raw))
        which = numbered("line", [line for line, _ in lines])
        cells = (cell.strip() for _, raw in lines for cell in rows.split(raw))
        say = warn if any(like_data(cell) or _STARTS_LIKE_DATA.match(cell) for cell in cells) else note
        say(f"{rows.file}: skipped {which}, {what}: {first}{', ...' * (len(lines) > 1)}")
