"""From DICOM files to series: elements, frames, stacks and pixels."""
