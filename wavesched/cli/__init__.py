"""Arguments in, one job called, a report out. Jobs are imported late, so `--help` is quick."""
