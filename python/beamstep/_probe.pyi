def usable_levels() -> list[str]:
    """The builds of the core that this processor can run, the fastest last."""
