"""The function of one argument that a `solve` or an `integral` node stands for. `contract.py` says what each gives."""
