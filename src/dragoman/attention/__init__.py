"""What the model attends to: the weights, pictures of them, and the word alignments they give."""
