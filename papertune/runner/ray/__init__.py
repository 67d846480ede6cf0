"""Running trials on Ray Tune. Only this package imports Ray."""
