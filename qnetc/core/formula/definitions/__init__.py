"""The function of one argument that a `solve` or an `integral` node stands for. `definition_contract.py` says what each gives."""
