"""The constructions of the paper's theorems, which show what networks can express."""
