"""The main job over a whole cohort. `run.run_batch` is the way in."""
