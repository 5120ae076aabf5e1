<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-pytorch">
    <comment>PyTorch model</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt"/>
    <glob pattern="*.ptl"/>
    <glob pattern="*.torchscript"/>
  </mime-type>
  <mime-type type="application/x-torch-export">
    <comment>Exported PyTorch model</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-tensorrt-engine">
    <comment>TensorRT engine</comment>
    <glob pattern="*.engine"/>
    <glob pattern="*.plan"/>
  </mime-type>
</mime-info>
