from Testing.host.fixtures import analysed, made_up_job, module, open_panel, quick_jobs, scene, temporary_folder  # noqa: F401
