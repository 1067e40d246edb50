"""The parts of time_everything.py. To time another feature, add it to features.py."""
