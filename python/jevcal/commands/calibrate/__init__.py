"""From grades and labels to lines and verdicts."""
