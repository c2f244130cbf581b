"""Speed through every interface, beside the peers."""
