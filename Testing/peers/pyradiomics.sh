# pyradiomics defines the radiomic features. Its build needs NumPy 1 to be there already.
uv pip install --quiet numpy==1.26.4 setuptools==75.8.0 wheel versioneer SimpleITK==2.5.5 scipy==1.17.1 tqdm
python -m pip install --quiet --no-build-isolation pyradiomics==3.0.1
