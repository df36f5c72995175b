"""Colour pictures as Secondary Capture, which every archive stores and every viewer shows."""

from typing import Any

from PIL import Image


def picture_elements(picture: Image.Image) -> dict[str, Any]:
    pixels = picture.tobytes()
    return {
        "ImageType": ["DERIVED", "SECONDARY"],
        "ConversionType": "WSD",
        "BurnedInAnnotation": "NO",  # nothing that names the patient
        "Rows": picture.height,
        "Columns": picture.width,
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8,
        "BitsStored": 8,
        "HighBit": 7,
        "PixelRepresentation": 0,
        "PixelData": pixels + b"\0" * (len(pixels) % 2),
    }
