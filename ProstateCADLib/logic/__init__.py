"""MRML nodes in, MRML nodes out."""
