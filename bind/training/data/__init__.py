"""A run's photos on their way to a batch: selection, augmentation, labels and the feature cache."""
