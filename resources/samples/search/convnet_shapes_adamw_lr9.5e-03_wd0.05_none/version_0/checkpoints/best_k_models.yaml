./convnet_shapes_adamw_lr9.5e-03_wd0.05_none/version_0/checkpoints/epoch=17-step=576.ckpt: 0.17312757670879364
./convnet_shapes_adamw_lr9.5e-03_wd0.05_none/version_0/checkpoints/epoch=19-step=640.ckpt: 0.17702320218086243
