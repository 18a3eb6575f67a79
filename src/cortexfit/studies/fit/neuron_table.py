"""The key and receptive-field columns of neurons.csv, and the values of `rf_unit`."""

KEY_COLUMNS = ("readout", "session", "neuron")
FIELD_COLUMNS = ["rf_x", "rf_y", "rf_size", "rf_unit"]
IMAGE_FRACTIONS = "image fractions from top left"
DEGREES_FROM_CENTRE = "degrees from stimulus centre"
DEGREES_FROM_FIXATION = "degrees from fixation"
