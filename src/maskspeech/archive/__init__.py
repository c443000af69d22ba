"""Many recordings: on all cores or on a cluster, each failing alone, with results that a rerun takes up."""
