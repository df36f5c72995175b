from Testing.host.fixtures import made_up_job, module, open_panel, quick_jobs, scene, temporary_folder  # noqa: F401
