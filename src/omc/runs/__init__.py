"""A run's life: starting, driving, delivering, applying and cleaning up."""
