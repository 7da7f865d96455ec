"""Compiled functions inside other models: putting them in, finding them again, and proving them in place."""
