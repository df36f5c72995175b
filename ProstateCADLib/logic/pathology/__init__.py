"""The Pathology module's work: slides and their squares, grading, the map, and sections on the T2W."""
