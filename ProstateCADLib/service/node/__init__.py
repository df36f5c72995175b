"""The DICOM node: studies come in, and their results go to the PACS. `node.running_node` is the way in."""
