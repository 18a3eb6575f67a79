"""Models from features to responses, their training and their scores."""
