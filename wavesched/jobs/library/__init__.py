"""One job on each of many files: on all cores or a cluster, resumably, with failures kept apart."""
