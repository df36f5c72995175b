"""The lesion calculator of Ellmann et al. (Cancers 2020): a few measurements in; a call and its error rate out."""
