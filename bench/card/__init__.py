"""The parts of bench/gpu, which checks and measures Millrace on a card."""
