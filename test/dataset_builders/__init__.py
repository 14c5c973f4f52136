"""Small datasets with invented values, in the real layouts."""
