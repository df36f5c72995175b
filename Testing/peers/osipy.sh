# osipy is the peer of the extended Tofts benchmark. It needs Python 3.12, so the environment is made anew on the project's.
uv venv --quiet --clear --python "$recipes/../../.venv/bin/python" "$VIRTUAL_ENV"
uv pip install --quiet osipy==0.1.4
