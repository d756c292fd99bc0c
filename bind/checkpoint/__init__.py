"""What is stored: the config, the weights, tuning files, and their way to and from the Hub."""
