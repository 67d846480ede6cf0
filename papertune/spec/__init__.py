"""What a user declares: axes, the space, the job, metrics, exhibits and options."""
