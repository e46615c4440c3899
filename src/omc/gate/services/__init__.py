"""What the gate knows of services: whether they start, and whether their pages have become worse."""
