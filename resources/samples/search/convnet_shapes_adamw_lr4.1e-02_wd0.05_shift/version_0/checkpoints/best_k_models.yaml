./convnet_shapes_adamw_lr4.1e-02_wd0.05_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.10614840686321259
./convnet_shapes_adamw_lr4.1e-02_wd0.05_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.10660280287265778
