"""What has changed since a folder's trials ran, and what follows from that."""
