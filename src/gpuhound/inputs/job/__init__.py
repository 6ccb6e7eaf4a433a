"""The parts of the Batch dialect. `inputs.batch` joins them."""
