"""Records of earlier formats, brought to the present one as they are read. Nothing else knows of those formats."""

from contextlib import suppress
from typing import Any

import numpy as np

from qnetc.core.formula.printing import show
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.many_variables import decomposition_of
from qnetc.core.targets.statement import resolved
from qnetc.errors import InputError
from qnetc.targets.guide import Proposals

# Format 1 does not say which of these its stages came from. The first release had no rewriting.
_REWRITES_OF_FORMAT_1 = (("exponentials", "long formulas"), ())
_GUESSES_OF_FORMAT_1 = ("the formula is defined on the whole domain", "only sampled")


def migrated(stored: dict[str, Any], spec: Spec) -> dict[str, Any]:
    return _from_format_1(stored, spec) if stored["format"] < 2 else stored


def _from_format_1(stored: dict[str, Any], spec: Spec) -> dict[str, Any]:
    """Its hints go by the order of the stages, and it has no verdict."""
    is_guessed = any(words in line for line in stored["certificate"]["assumes"] for words in _GUESSES_OF_FORMAT_1)
    verdict, options = "measured" if spec.stand_in or is_guessed else "proved", []
    for rewrites in _REWRITES_OF_FORMAT_1 if stored["hints"] and spec.formulas and len(spec.inputs) > 1 else ():
        with suppress(InputError), np.errstate(all="ignore"), precision(53):
            statement = resolved(spec, Proposals(rewrites))[2]
            found = decomposition_of(statement, float_box(statement.intervals, statement.format))
            if [len(stage.functions) for stage in found.stages] == [len(hint["results"]) for hint in stored["hints"]]:
                # Where the counts of both agree, the text that `inspect` shows tells them apart.
                texts = [f" = {show(function, ['z'])} in " for stage in found.stages for function in stage.functions]
                lines = "\n".join(stored["decomposition"])
                options.append((sum(text in lines for text in texts), rewrites, found.digests))
    _, rewrites, digests = max(options, default=(0, _REWRITES_OF_FORMAT_1[0], []))
    hints = [{**hint, "stage": digest} for hint, digest in zip(stored["hints"], digests, strict=False)]
    return {**stored, "format": 2, "hints": hints, "rewrites": rewrites, "verdict": verdict}
