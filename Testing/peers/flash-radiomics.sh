# flash-radiomics, the fastest peer for voxel maps that runs on a CPU. Its wheel declares no dependencies.
uv pip install --quiet flash-radiomics==1.0.0 numpy==2.4.6 scipy==1.17.1 SimpleITK==2.5.5 \
    h5py pykwalify PyWavelets scikit-image scikit-learn trimesh
