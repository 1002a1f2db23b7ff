"""Scores a model on labelled data: mAP, top-1 and mIoU."""
