"""Regions drawn on a slide: ImageScope XML and QuPath GeoJSON."""
