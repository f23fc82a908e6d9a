"""What jevcal offers to a scikit-learn workflow: a classifier, and groups for its splitters."""
