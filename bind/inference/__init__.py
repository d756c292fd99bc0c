"""From a picture and queries to detections."""
