./convnet_shapes_adamw_lr1.0e-03_wd0_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 0.818135678768158
./convnet_shapes_adamw_lr1.0e-03_wd0_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.8176645636558533
