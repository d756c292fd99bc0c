"""Words from captions alone: the paper's region-word alignment, on very few photos."""
