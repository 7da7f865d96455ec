"""Where the cells of an atlas in one variable lie. `bisection.py` chooses them, and the other files serve it."""
