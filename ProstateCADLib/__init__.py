"""ProstateCAD: where is significant cancer likely in this prostate MRI study?"""

import os

__version__ = "0.3.0"

# Unless this is set before it loads, onnxruntime reports its use to Microsoft over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
