"""The atlas of a formula in one variable. `formulas.py` makes it, and the other files serve its bisection."""
