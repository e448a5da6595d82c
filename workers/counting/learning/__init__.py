"""Teaching the detector: drawn scenes, labelled photos and the training loop."""
