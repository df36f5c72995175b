"""Cancer maps from H&E and IHC slides, carried onto the MRI (Leng 2020, chapter 4 and section 2.4.2).

Positions on a slide are micrometres from its top left corner, x to the right and y down.
"""
