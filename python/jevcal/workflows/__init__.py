"""Each job from its source to one result. Nothing here prints."""
