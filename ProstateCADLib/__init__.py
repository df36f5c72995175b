"""ProstateCAD: where is significant cancer likely in this prostate MRI study?"""

__version__ = "0.1.0"
