"""From sensor messages to synchronised frames, for the node and the bag reader alike."""
