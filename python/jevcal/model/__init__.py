"""Questions, settings, labels, saved lines and diffs: the terms that every other room shares."""
