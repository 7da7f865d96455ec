"""Renaming the tensors of hints, and choosing names that a host does not have."""

import re

import onnx

from qnetc.core.check import Hint
from qnetc.core.program.renaming import Rename
from qnetc.core.program.scopes import DOMAIN, scopes


def renamed_hint(hint: Hint, rename: Rename) -> Hint:
    argument, *results = ((rename(name), column) for name, column in (hint.argument, *hint.results))
    return Hint(hint.stage, argument, tuple(results), hint.aims)


class Prefixes:
    """Each prefix is `qnetc/NAME/`, numbered if need be, and starts no name in the host."""

    def __init__(self, host: onnx.ModelProto) -> None:
        names: set[str] = set()
        for graph in (scope.graph for scope in scopes(host.graph)):
            names.update(value.name for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer))
            names.update(sparse.values.name for sparse in graph.sparse_initializer)
            names.update(name for node in graph.node for name in (node.name, *node.input, *node.output))
        self._taken = {str(name).split("/")[1] for name in names if str(name).startswith(f"{DOMAIN}/")}

    def fresh(self, name: str) -> str:
        stem = word = re.sub(r"\W", "_", name, flags=re.ASCII)[:40]
        number = 1
        while word in self._taken:
            number += 1
            word = f"{stem}_{number}"
        self._taken.add(word)
        return f"{DOMAIN}/{word}/"
