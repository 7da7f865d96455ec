"""The atlas of formulas in one variable. `cells.py` encloses what a guide proposes, `assembly.py` joins it."""
