"""The lesion-wise score of Leng (PhD thesis, University of Minnesota, 2020, chapter 6 and appendices B and C)."""
