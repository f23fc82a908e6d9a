"""Grade tables and other tools' files."""
