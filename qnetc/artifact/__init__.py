"""What a build leaves behind: the model, its metadata and its report."""
