"""Vocabularies that a new learning set can start from."""

from app.learning.vocabulary import Vocabulary

# The eleven classes of Jeanray et al. 2015, for larvae three days old.
LARVAE = Vocabulary(
    classes=["dead", "chorion", "other"],
    phenotypes_of="other",
    phenotypes=[
        "normal",
        "down curved tail",
        "hemostasis",
        "necrosed yolk sac",
        "edema",
        "short tail",
        "up curved tail",
        "up curved fish",
        "up curved tail or fish",
    ],
    normal="normal",
    unions={"up curved tail or fish": ["up curved tail", "up curved fish"]},
)

PRESETS = {"zebrafish": LARVAE}
