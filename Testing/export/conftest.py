from Testing.host.fixtures import scene  # noqa: F401
