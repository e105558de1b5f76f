"""The demo's inputs: synthetic halos and a synthetic survey, in the layouts of the real files."""
