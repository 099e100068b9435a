channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch-cpu>=2.6,<3
  - safetensors
  - huggingface_hub
  - numpy
  - tensorboard
