"""Training data: files → pairs → token ids on disk → batches."""
