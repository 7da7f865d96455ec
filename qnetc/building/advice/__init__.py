"""What to tell a user about a target, and what to change when it does not build."""
