"""Multi-reader studies after Mehralivand et al. (2020) and Maki et al. (2024): design, reading and collection."""
