"""Reading audio, detecting speech, transcribing, measuring and judging it. Models are imported on first use."""
