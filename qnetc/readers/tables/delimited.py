"""Cuts a text file into rows, and finds what separates their cells."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from qnetc.core.spec import limits
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange, read_text
from qnetc.readers.tables.text_cells import COMMENT, CellRows, number_columns, trimmed

_SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of preference
_BLANK = re.compile(r'[\s,;"\x1a]*')
_RULE = re.compile(r"```\w*|(?=.*(?:[-=_─━═–—*~]{3}|--\s+--))[-=_─━═–—*~+|:,;\s]+")
_SPACED_THOUSANDS = re.compile(r"[0-9]\s([0-9]{3})")
_TRAILING_COMMENT = re.compile(r"(?<=[0-9.])\s+(?:!|#(?![A-Z]{2}|N/A))")
_ONLY_NUMBERS = re.compile(r"[-+−–0-9.,;eEdD\s]+")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"(?:[^"]|"")*+$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*+"(?:$|[,;\t])')
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_MOST_LINES_IN_A_CELL = 20


def read_delimited(path: Path, part: LineRange, named_at: Place | None) -> CellRows:
    text = read_text(path, limits.TABLE_BYTES, named_at)
    if "\0" in text:
        raise InputError(
            "the file is not text, or is UTF-16 with no byte-order mark",
            Place(str(path)),
            "save it as CSV with the encoding UTF-8",
        )
    if part.last is None and text.count("\n") > 2 * limits.SAMPLES:
        raise InputError(f"the file's lines pass the limit of {limits.SAMPLES:,} samples", Place(str(path)))
    lines = text.removesuffix("\n").split("\n", part.last or -1)[: part.last]
    part.check(len(lines), str(path))
    rows = CellRows(str(path), str.split)
    for number, line in _records(lines, part.first):
        if line[:1].isdigit() and "#" not in line and "!" not in line:
            pass  # most lines, kept clear of the slower patterns
        elif comment := COMMENT.match(line):
            rows.comments.append((number, line[comment.end() :]))
            continue
        elif _BLANK.fullmatch(line):
            rows.blanks.append((number, line))
            continue
        elif _RULE.fullmatch(line):
            rows.rules.append((number, line))
            continue
        elif (remark := _TRAILING_COMMENT.search(line)) and _ONLY_NUMBERS.fullmatch(line, 0, remark.start()):
            line = line[: remark.start()]
        if number >= part.first:
            rows.raw.append(line)
            rows.lines.append(number)
    rows.separator = _find_separator(rows.raw)
    rows.split = _splitter(rows.separator, str(path))
    return rows


def _records(lines: list[str], first: int) -> Iterator[tuple[int, str]]:
    """Numbered lines, where a quoted cell that runs over several of them counts as part of the first."""
    resume = 0
    for number, line in enumerate(lines, 1):
        if number <= resume:
            continue
        if '"' in line and number >= first and line.count('"') % 2 and _OPEN_QUOTE.search(line):
            following = [] if COMMENT.match(line) else lines[number : number + _MOST_LINES_IN_A_CELL]
            length = next((k for k, other in enumerate(following, 1) if other.count('"') % 2), 0)
            if length and _CLOSING_QUOTE.match(following[length - 1]):
                line, resume = " ".join([line, *following[:length]]), number + length
        yield number, line


def _splitter(separator: str, file: str) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        if '"' not in line:
            return line.split(None if separator == " " else separator)
        if separator == " ":
            return [in_quotes or bare for in_quotes, bare in _WORD.findall(line)]
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise InputError("a cell passes the limit on its length", Place(file), "check the quotes") from None

    return split


def _find_separator(lines: list[str]) -> str:
    """Each line votes for the separators that leave most of its digits in numbers. Only the cleanest lines count."""
    splitters = {separator: _splitter(separator, "") for separator in _SEPARATORS}
    ballots: dict[tuple[bool, bool], list[dict[str, int]]] = {}
    needs_thousands: set[str] = set()
    for line in lines[:: max(1, len(lines) // 50)]:
        readings = {separator: trimmed(split(line[:1_000])) for separator, split in splitters.items()}
        scores = {separator: _score(cells) for separator, cells in readings.items()}
        best = max(scores.values())
        chosen = [separator for separator in _SEPARATORS if scores[separator] == best]
        # A space before three digits may mark thousands or end a cell; it surely does the first before a zero.
        if groups := _SPACED_THOUSANDS.findall(line[:1_000]):
            rivals = [s for s in _SEPARATORS if scores[s][0] == best[0] and scores[s][1] > 1]
            if " " in rivals and len(rivals) > 1:
                chosen = [s for s in rivals if s != " " or all(group[0] != "0" for group in groups)]
                needs_thousands.update(s for s in rivals if s != " ")
        count = scores[chosen[0]][1]
        if count:
            only_numbers = count == sum(map(bool, readings[chosen[0]]))
            widths = {separator: len(readings[separator]) for separator in chosen}
            ballots.setdefault((count > 1, only_numbers), []).append(widths)
    cleanest = ballots[max(ballots)] if ballots else []

    def merit(separator: str) -> tuple[int, int, bool]:
        widths = [ballot[separator] for ballot in cleanest if separator in ballot]
        heads = (cells for line in lines[:20] if not number_columns(cells := splitters[separator](line[:1_000])))
        credible = separator not in needs_thousands or any(len(trimmed(cells)) in widths for cells in heads)
        return len(widths), -len(set(widths)), credible

    return max(_SEPARATORS, key=merit)


def _score(cells: list[str]) -> tuple[int, int]:
    columns = number_columns(cells)
    return sum(character.isalnum() for column in columns for character in cells[column]), len(columns)
