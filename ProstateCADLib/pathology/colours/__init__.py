"""What the colour of a pixel says: H&E classes by hue, saturation and brightness, and IHC stains by deconvolution."""
