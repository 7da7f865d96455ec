"""From files and arrays of numbers to a grid of samples."""
