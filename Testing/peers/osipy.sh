# osipy is the peer of the extended Tofts benchmark. It needs Python 3.12, so the environment is made anew.
uv venv --quiet --clear --python 3.12 "$VIRTUAL_ENV"
uv pip install --quiet osipy==0.1.4
