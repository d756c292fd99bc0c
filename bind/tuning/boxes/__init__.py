"""Words from boxes: a prompt that places the anchors, and a head that rescores and reshapes their boxes."""
