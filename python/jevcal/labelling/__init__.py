"""The queue of changes that people label, and one reviewer's pass over it."""
