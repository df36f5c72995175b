from Testing.host.fixtures import analysed, quick_jobs, scene  # noqa: F401
