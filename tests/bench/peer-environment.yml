channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch-cpu>=2.6,<3
  - safetensors
  - huggingface_hub
  - numpy
  - tensorboard
  - transformers=5.17
  - accelerate=1.13
  - pip
  - pip:
      - gguf==0.19.0
      - peft==0.22.0
