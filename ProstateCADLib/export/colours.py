"""How results are named and coloured, wherever they are shown. Colours are RGB from 0 to 1."""

ZONE_NAMES = {1: "Peripheral zone", 2: "Transition and central zones"}
# Cool colours for anatomy leave green, yellow and red to mean suspicion.
ZONE_COLOURS = {1: (0.30, 0.75, 0.95), 2: (0.65, 0.55, 0.95)}
BOX_COLOUR = (1.0, 0.85, 0.2)
