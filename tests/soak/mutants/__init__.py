"""The weakenings that `mutate.py` tries: a file, the tests that must notice, some source text, and what replaces it.

Tests are named by their file and, after a space, by an expression for pytest's -k. `UNKILLABLE` lists the terms whose
loss no test can notice: the file, the source text, and why. Single uses of UP are covered by its mutant.
Every module of this package gives its own `GROUPS` and `UNKILLABLE`.
"""

import importlib
import pkgutil

_LISTS = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
MUTANTS = [(file, tests, *change) for own in _LISTS for file, tests, changes in own.GROUPS for change in changes]
UNKILLABLE = [term for own in _LISTS for term in own.UNKILLABLE]
