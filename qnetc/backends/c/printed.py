"""What the printer gives. It stands apart so that a kernel from the cache loads without the printer."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

MOST_ARGUMENTS = 127  # what every C compiler takes; a function of more takes a pointer to the row


@dataclass(frozen=True, eq=False)
class Printed:
    """Large tables would be slow to compile, so whoever loads the code copies `storage` into `qnetc_storage`."""

    text: str
    storage: np.ndarray
    inputs: int
    outputs: int
    statements: int
    result: np.dtype  # of the outputs; the inputs have the type of `storage`


def included(name: str) -> str:
    return files(__package__).joinpath("include", name).read_text("utf-8")
