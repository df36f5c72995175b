# Oracles for the evaluation measures, and the peer whose speed detection is compared with.
uv pip install --quiet picai_eval==1.4.13 statsmodels==0.14.5 pingouin==0.5.5 medpy==0.5.2 surface-distance==0.1 setuptools==80.9.0
