"""Statistics as pure functions of numbers: intervals, agreement, calibration and the racing rule."""
