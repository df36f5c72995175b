from Testing.host.fixtures import made_up_job, module, scene, temporary_folder  # noqa: F401
