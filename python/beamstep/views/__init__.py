"""Plots and the report. They read the tables of results, and never ask for their types."""
