"""Everything that makes the forecaster's weights: priors, simulator, fitting and calibration."""
