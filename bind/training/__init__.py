"""Makes a checkpoint from labelled and captioned sets."""
