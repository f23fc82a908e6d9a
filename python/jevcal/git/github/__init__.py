"""Makes cases of a repository's past pull requests, as they were first reviewed."""
