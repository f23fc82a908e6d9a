"""One function per command, from its source to one result. Nothing here prints."""
