"""The weakenings that `mutate.py` tries: a file, the tests that must notice, some source text, and what replaces it.

Tests are named by their file and, after a space, by an expression for pytest's -k. `UNKILLABLE` lists the terms whose
loss no test can notice: the file, the source text, and why. Single uses of UP are covered by its mutant.
"""

from mutants import operators, proofs, targets

_LISTS = (operators, proofs, targets)
MUTANTS = [(file, tests, *change) for own in _LISTS for file, tests, changes in own.GROUPS for change in changes]
UNKILLABLE = [term for own in _LISTS for term in own.UNKILLABLE]
