"""Recordings to training sets: appendix A of the TOD3Cap paper, made automatic."""
