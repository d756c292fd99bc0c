"""Labels that a model or the pixels give, beside those that people made."""
