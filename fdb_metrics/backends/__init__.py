"""Reading audio, detecting speech and transcribing it. Models are imported on first use."""
