"""The panel of Annotation Review. Each form has a `widget`, and a `refresh` that mirrors the open review."""
