./convnet_shapes_adamw_lr5.9e-04_wd0.01_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 1.2284460067749023
./convnet_shapes_adamw_lr5.9e-04_wd0.01_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 1.2282193899154663
