"""What a radiologist makes of a study: findings, PI-RADS categories, follow-up, and reader studies."""
