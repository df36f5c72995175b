# lavlab-taps, the peer of `prostatecad segment`. It asks for the CUDA builds of its runtimes; these are the CPU ones.
python -m pip install --quiet --no-compile torch==2.13.0
uv pip install --quiet monai==1.5.1 --no-deps lavlab-taps==1.1.2
uv pip install --quiet numpy==2.4.6 scipy==1.17.1 nibabel==5.3.2 onnxruntime==1.32.0
