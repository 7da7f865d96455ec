"""Reads YAML into entries. It works on the parser's events, so scalars keep their text and nothing is constructed."""

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Budget, Entry, add_field

_NULLS = ("", "~", "null", "Null", "NULL")


def entries_from_yaml(text: str, file: str) -> Entry:
    composer = _Composer(text, file)
    try:
        with warnings.catch_warnings(action="ignore"):
            return composer.document()
    except MarkedYAMLError as error:
        raise composer.syntax_error(error) from None
    except ReaderError as error:
        place = composer.place_at(error.position)
        raise InputError("the spec holds a control character", place, "save it as plain UTF-8 text") from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # from bad escapes and %YAML lines
        raise InputError(f"not valid YAML: {error}", Place(file)) from None


class _Composer:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file, self.lines = text, file, text.split("\n")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]
        self.events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self.anchors: dict[str, tuple[Entry, int, int]] = {}
        self.budget = Budget()

    def place_at(self, offset: int) -> Place:
        line = bisect_right(self.line_starts, offset)
        return Place(self.file, line, offset - self.line_starts[line - 1] + 1, self.lines[line - 1])

    def syntax_error(self, error: Any) -> InputError:
        words = [part for part in (error.context, error.problem) if isinstance(part, str)]  # any part may be absent
        unclosed = error.context_mark and re.search("flow|quoted|simple key", error.context or "")
        mark = error.context_mark if unclosed else error.problem_mark or error.context_mark
        place = self.place_at(mark.index) if mark else Place(self.file)
        hint = "write `key: value`, line up the keys, close each bracket, and quote a formula that YAML misreads"
        if "\t" in place.excerpt:
            hint = "YAML takes spaces, not tabs"
        elif "\xa0" in self.text:
            hint = "the file holds no-break spaces, which YAML does not take as spaces: replace them"
        elif re.search(r"\w:\S", place.excerpt):
            hint = "put a space after each key's colon"
        return InputError(f"not valid YAML: {', '.join(words)}", place, hint)

    def document(self) -> Entry:
        root = None
        for event in self.events:
            if isinstance(event, events.NodeEvent):
                entry = self._entry(event, 0, False)
                if root and entry.value is not None:
                    raise entry.error("a second YAML document begins here", "keep one spec in each file")
                root = root or entry
        if root is None or root.value is None:
            raise InputError("the spec is empty", Place(self.file))
        return root

    def _entry(self, event: Any, depth: int, in_flow: bool) -> Entry:
        place = self.place_at(event.start_mark.index)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f"the alias {quoted('*' + event.anchor)} has no finished anchor before it", place)
            entry, entries, characters = self.anchors[event.anchor]
            self.budget.spend(place, depth, entries, characters)
            return entry
        if event.ctag is not None and str(event.tag).removeprefix("tag:yaml.org,2002:") not in ("str", "int", "float"):
            raise InputError("YAML tags are not read", place, "quote a value that starts with '!'")
        entries, characters = self.budget.entries, self.budget.characters
        self.budget.spend(place, depth)
        if isinstance(event, events.ScalarEvent):
            self.budget.spend(place, depth, 0, len(event.value))
            entry = self._scalar(event, place, in_flow)
        elif isinstance(event, events.SequenceStartEvent):
            entry = Entry(list(self._children(event, depth)), place)
        else:
            fields: dict[str, Entry] = {}
            children = self._children(event, depth)
            for key in children:
                add_field(fields, key, next(children))
            entry = Entry(fields, place)
        if event.anchor:
            self.anchors[event.anchor] = entry, self.budget.entries - entries, self.budget.characters - characters
        return entry

    def _children(self, start: Any, depth: int) -> Iterator[Entry]:
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            yield self._entry(event, depth + 1, bool(start.flow_style))

    def _scalar(self, event: Any, place: Place, in_flow: bool) -> Entry:
        text, start, end = event.value, event.start_mark.index, event.end_mark.index
        if not event.style and text in _NULLS:
            return Entry(None, place, source=text)
        if not event.style and in_flow and text.count("(") > text.count(")") and self.text.startswith(",", end):
            hint = 'put the formula in quotes, as in {a: "besselj(0, x)"}, and check that its brackets close'
            raise InputError(f"inside {{...}} or [...], YAML ends {quoted(text)} at the comma", place, hint)
        try:
            text = text.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON escapes wide characters in halves
        except UnicodeError:
            raise InputError("this text holds an escape that is no character", place) from None
        if event.style in ("|", ">"):
            start = self.text.find("\n", start, end) + 1 or end
        elif event.style:
            start = self.text.find(event.style, start, end) + 1
        elif event.anchor or event.ctag:
            start = max(start, self.text.find(text[:1], self.text.find(" ", start, end), end))
        place, last_line = self.place_at(start), self.place_at(end).line
        return Entry(text, place, source="\n".join(self.lines[place.line - 1 : last_line]))
