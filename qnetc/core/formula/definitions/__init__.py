"""Enclosures of `solve` and `integrate` in one quantity. `definition_contract.py` says what is asked of them."""
