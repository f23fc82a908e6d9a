"""What `action.yml` runs: the gate on GitHub."""
