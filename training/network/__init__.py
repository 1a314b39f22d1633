"""The optimizer and the layers that several models share."""
