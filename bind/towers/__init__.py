"""The frozen encoders: their descriptions, their loading and their number formats."""
