"""What every layer uses: errors, limits, validation, hashing, text files and results."""
