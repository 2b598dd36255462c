"""What the public functions return. Every class that can be saved is defined in this package."""
