"""The normal form of a formula, its derivatives and its series."""
