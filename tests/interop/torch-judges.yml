channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytest
  - pytorch-cpu=2.13
  - lightning=2.6.6
  - transformers=5.17
  - accelerate=1.13
  - safetensors=0.8
  - dill=0.4.1
  - onnx=1.22
  - onnxruntime=1.26
  - pip
  - pip:
      # conda-forge pairs it with an onnx-ir that is too old.
      - onnxscript
      - diffusers==0.43.0
      - peft==0.22.0
      - sentence-transformers==6.3.0
