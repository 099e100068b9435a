./convnet_shapes_adamw_lr8.0e-02_wd0_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.15113091468811035
./convnet_shapes_adamw_lr8.0e-02_wd0_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.14765293896198273
