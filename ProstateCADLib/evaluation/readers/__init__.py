"""Studies in which several readers rate the same cases, such as with and without the model's help."""
