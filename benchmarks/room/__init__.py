"""The room estimator, masking sound, and the pooled room model."""
