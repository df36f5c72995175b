"""Steps that the commands and the Slicer modules share, and that span several of the packages below."""
