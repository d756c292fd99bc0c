"""What each stage of a run asks of a batch."""
