"""How each kind of model scores a gland. `training.learners` has their counterparts."""
