from measurand.compute.processes import run_tasks


def collect_outcomes(tasks, n_jobs):
    """Return the outcome of each task, in order."""
    outcomes = [None] * len(tasks)
    run_tasks(tasks, n_jobs, "", outcomes.__setitem__)
    return outcomes
