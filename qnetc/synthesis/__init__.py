"""From a target to a network. Nothing here is trusted."""
