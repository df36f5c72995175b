"""The results as DICOM objects of the source study."""
