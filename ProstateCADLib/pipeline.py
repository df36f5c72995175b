"""The main job: a study in, zones, a probability map and attention boxes out."""
