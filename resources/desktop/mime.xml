<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-checkpoint">
    <comment>Training checkpoint</comment>
    <glob pattern="*.ckpt"/>
  </mime-type>
  <mime-type type="application/x-pytorch">
    <comment>PyTorch file</comment>
    <glob pattern="*.pt"/>
    <glob pattern="*.pth"/>
    <glob pattern="*.pth.tar" weight="60"/>
    <glob pattern="pytorch_model*.bin" weight="60"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>Safetensors file</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-mindir">
    <comment>MindIR model</comment>
    <glob pattern="*.mindir"/>
  </mime-type>
</mime-info>
