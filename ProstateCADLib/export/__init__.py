"""Result files, the report and DICOM objects."""
