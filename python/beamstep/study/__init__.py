"""The simulation study that compares the prediction methods: `beamstep study`."""
