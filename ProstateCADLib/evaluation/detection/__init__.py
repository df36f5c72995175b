"""How well a detector finds lesions and patients: by PI-CAI's rules, voxel by voxel, and at biopsy points."""
