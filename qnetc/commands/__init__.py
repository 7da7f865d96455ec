"""The stages of each command."""
