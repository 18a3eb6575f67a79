"""Building and loading networks, naming their layers and capturing their activations."""
