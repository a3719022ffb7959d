"""The pipelines that `sched_group_barrier` and `iglp_opt` ask for."""
