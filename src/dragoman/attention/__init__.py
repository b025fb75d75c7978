"""What the model attends to: the weights, and pictures of them."""
