"""An example plugin for measurand."""
