"""What a build does with its candidates: proving each, meeting an aim or a limit, and explaining a failure."""
