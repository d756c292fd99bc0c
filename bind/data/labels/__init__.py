"""COCO, YOLO and Pascal VOC labels. Each module finds, reads and writes one format."""
