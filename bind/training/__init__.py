"""Everything that learns or measures: data, the two stages, tuning and evaluation."""
